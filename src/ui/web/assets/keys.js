// The keys that choose an item and act on it.

import { all } from "./dom.js";
import { isBusy } from "./live.js";
import { listedItems } from "./place.js";

/** The keys that press a control wherever the focus is. */
const CONTROLS = new Map([
  ["u", "#undo"],
  ["n", "#news button:not([hidden])"],
]);

/**
 * @param {KeyboardEvent} event
 * @returns {void}
 */
export function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const items = listedItems();
  if (target.matches("#search") && event.key === "ArrowDown") {
    event.preventDefault();
    items[0]?.focus();
  }
  if (target.matches("textarea, select, input:not([type=checkbox])")) return;

  const position = items.findIndex((item) => item.contains(target));
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "b") {
    all(".toolbar button")[0]?.focus();
  } else if (event.key === "j") {
    items[position + 1]?.focus();
  } else if (event.key === "k") {
    items[position - 1]?.focus();
  } else if (event.key === "Enter" && target === items[position] && !isBusy()) {
    target.querySelector("a")?.click();
  } else if (!event.repeat) {
    controlFor(event.key, items[position])?.click();
  }
}

/**
 * @param {string} key
 * @param {HTMLElement | undefined} item The chosen item.
 * @returns {HTMLElement | undefined}
 */
function controlFor(key, item) {
  const selector = CONTROLS.get(key);
  if (selector) return all(selector)[0];
  return item && all("[data-key]", item).find((control) => control.dataset.key === key);
}
