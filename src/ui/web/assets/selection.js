// The notes that are ticked in the list, on this page of it or on others.

import { all, closest } from "./dom.js";

/**
 * The ticked notes or, if `isAll` is set, the only ones that are not ticked.
 * @typedef {{ ids: string[], isAll: boolean }} Selected
 */

/** @type {Selected} */
export const NOTHING = { ids: [], isAll: false };

/**
 * @param {string} selector
 * @returns {HTMLInputElement[]}
 */
function inputs(selector) {
  return /** @type {HTMLInputElement[]} */ (all(`#selection ${selector}`));
}

/** @returns {Selected} */
export function selected() {
  const isAll = inputs("[name=all]:checked").length > 0;
  const fields = inputs(isAll ? "[name=except]" : "[name=id]:is(:checked, [type=hidden])");
  return { ids: fields.map((field) => field.value), isAll };
}

/**
 * Shows a selection. What no box on this page can hold is kept in hidden fields.
 * @param {Selected} selection
 * @returns {void}
 */
export function select({ ids, isAll }) {
  const [allBox] = inputs("[name=all]");
  const count = document.getElementById("selected");
  if (!allBox || !count) return;
  const boxes = inputs("[name=id][type=checkbox]");
  for (const box of boxes) box.checked = ids.includes(box.value) !== isAll;
  const hidden = ids.filter((id) => isAll || !boxes.some((box) => box.value === id));
  const name = isAll ? "except" : "id";
  const field = (/** @type {string} */ value) =>
    Object.assign(document.createElement("input"), { type: "hidden", name, value });
  document.getElementById("elsewhere")?.replaceChildren(...hidden.map(field));

  allBox.checked = isAll;
  allBox.indeterminate = ids.length > 0;
  count.textContent = `${isAll ? Number(allBox.dataset.count) - ids.length : ids.length} selected`;
  if (!isAll && hidden.length > 0) count.textContent += `, ${hidden.length} not on this page`;
  // So that the selection is there again after Back or a reload.
  const url = withSelection(location.href, { ids, isAll });
  if (url !== location.href) history.replaceState(null, "", url);
}

/**
 * @param {string} address
 * @param {Selected} selection
 * @returns {string}
 */
function withSelection(address, { ids, isAll }) {
  const url = new URL(address);
  for (const key of ["id", "all", "except"]) url.searchParams.delete(key);
  if (isAll) url.searchParams.set("all", "true");
  for (const id of ids) url.searchParams.append(isAll ? "except" : "id", id);
  return url.href;
}

/**
 * @param {HTMLInputElement} box The box that the user has changed.
 * @returns {Selected}
 */
function afterChange(box) {
  if (box.name === "all") return { ids: [], isAll: box.checked };
  const { ids, isAll } = selected();
  const others = ids.filter((id) => id !== box.value);
  return { ids: box.checked === isAll ? others : [...others, box.value], isAll };
}

/** @returns {void} */
export function watchSelection() {
  select(selected());
  document.addEventListener("change", (event) => {
    const box = closest(event, "#selection [type=checkbox]");
    if (box instanceof HTMLInputElement) select(afterChange(box));
  });
  document.addEventListener("click", (event) => {
    const filter = closest(event, "#filters a[href^=notes]");
    // Ticked notes stay ticked under another filter, but "all" meant the matches of this one.
    if (filter instanceof HTMLAnchorElement && !selected().isAll) filter.href = withSelection(filter.href, selected());
    if (closest(event, "[data-unselect]")) {
      event.preventDefault();
      select(NOTHING);
      inputs("[name=all]")[0]?.focus({ preventScroll: true });
    }
  });
}
