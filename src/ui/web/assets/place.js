// Remembers the chosen item and the scroll position, and brings the user back to them.

import { all, closest, idOf } from "./dom.js";

const FORMS = ["add", "confirm", "edit", "file", "guard"];

/** The item that last had the focus, by its id and by its position in case it goes. */
let chosen = { id: "", position: -1 };

/** @returns {HTMLElement[]} */
export function listedItems() {
  return all("[data-item]:not([inert])");
}

/**
 * Gives the focus to the chosen item, if whatever had it has gone.
 * @returns {void}
 */
export function regainFocus() {
  const focused = document.activeElement;
  if (focused?.matches("main *:not([hidden]), header *")) return;
  const item = listedItems().find((it) => idOf(it) === chosen.id) ?? listedItems().slice(0, chosen.position + 1).at(-1);
  (item ?? document.getElementById("main"))?.focus({ preventScroll: true });
}

/** @returns {void} */
export function keepPlace() {
  const main = document.getElementById("main");
  if (!main?.dataset.here) return;
  const key = () => `place ${main.dataset.here}`;
  const saved = sessionStorage.getItem(key());
  const cameFromForm = FORMS.includes(document.referrer.split("?")[0].split("/").at(-1) ?? "");
  if (cameFromForm && saved !== null) {
    const place = JSON.parse(saved);
    chosen = place.chosen;
    addEventListener("load", () => {
      scrollTo(0, place.scroll);
      regainFocus();
    });
  }
  document.addEventListener("focusin", (event) => {
    const item = closest(event, "[data-item]");
    if (item) chosen = { id: idOf(item), position: listedItems().indexOf(item) };
  });
  addEventListener("pagehide", () => sessionStorage.setItem(key(), JSON.stringify({ chosen, scroll: scrollY })));
}
