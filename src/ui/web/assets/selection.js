// The notes that are ticked in the list, on this page of it or on others.

import { all, closest } from "./dom.js";

/**
 * @param {string} selector
 * @returns {HTMLInputElement[]}
 */
function inputs(selector) {
  return /** @type {HTMLInputElement[]} */ (all(`#selection ${selector}`));
}

/** @typedef {{ ids: string[], isAll: boolean }} Selected */

/** @returns {Selected} */
export function selected() {
  const ids = inputs("[name=id]:is(:checked, [type=hidden])").map((input) => input.value);
  return { ids, isAll: inputs("[name=all]:checked").length > 0 };
}

/**
 * Ticks these notes. One that is not on this page is kept in a hidden field.
 * @param {Selected} selection
 * @returns {void}
 */
export function select({ ids, isAll }) {
  const elsewhere = new Set(isAll ? [] : ids);
  for (const box of inputs("[name=id][type=checkbox]")) box.checked = elsewhere.delete(box.value) || isAll;
  const fields = [...elsewhere].map((value) =>
    Object.assign(document.createElement("input"), { type: "hidden", name: "id", value }),
  );
  document.getElementById("elsewhere")?.replaceChildren(...fields);

  const [allBox] = inputs("[name=all]");
  const count = document.getElementById("selected");
  if (!allBox || !count) return;
  allBox.checked = isAll;
  allBox.indeterminate = !isAll && ids.length > 0;
  count.textContent = isAll ? `All ${allBox.dataset.count} selected` : `${ids.length} selected`;
  if (elsewhere.size > 0) count.textContent += `, ${elsewhere.size} not on this page`;
  keepInAddress({ ids, isAll });
}

/**
 * So that the selection is there again after Back or a reload.
 * @param {Selected} selection
 * @returns {void}
 */
function keepInAddress({ ids, isAll }) {
  const url = new URL(location.href);
  url.searchParams.delete("id");
  url.searchParams.delete("all");
  for (const id of isAll ? [] : ids) url.searchParams.append("id", id);
  if (isAll) url.searchParams.set("all", "true");
  if (url.href !== location.href) history.replaceState(null, "", url);
}

/** @returns {void} */
export function watchSelection() {
  select(selected());
  document.addEventListener("change", (event) => {
    const box = closest(event, "#selection [type=checkbox]");
    if (!(box instanceof HTMLInputElement)) return;
    select(box.name === "all" ? { ids: [], isAll: box.checked } : { ids: selected().ids, isAll: false });
  });
  document.addEventListener("click", (event) => {
    if (!closest(event, "[data-unselect]")) return;
    event.preventDefault();
    select({ ids: [], isAll: false });
    inputs("[name=all]")[0]?.focus({ preventScroll: true });
  });
}
