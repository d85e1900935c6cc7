// Starts what the pages do in the browser. They work without it.

import { all, closest, localizeTimes } from "./dom.js";
import { onKey } from "./keys.js";
import { followChanges } from "./live.js";
import { keepPlace } from "./place.js";
import { watchSelection } from "./selection.js";

const COPIED_MILLISECONDS = 1500;

/** @returns {void} */
function switchTheme() {
  const isSystemDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const current = localStorage.getItem("theme") ?? (isSystemDark ? "dark" : "light");
  const theme = current === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}

/**
 * Copies the command before a button. If the browser forbids that, the command is left selected.
 * @param {HTMLElement} button
 * @returns {Promise<void>}
 */
async function copyCommand(button) {
  const command = /** @type {Element} */ (button.previousElementSibling);
  try {
    await navigator.clipboard.writeText(command.textContent);
  } catch {
    getSelection()?.selectAllChildren(command);
    return;
  }
  button.textContent = "Copied";
  setTimeout(() => button.replaceChildren("Copy"), COPIED_MILLISECONDS);
}

/**
 * Brings out the lines of the graph's node that is pointed at or has the focus.
 * @param {Event} event
 * @returns {void}
 */
function traceLines(event) {
  const name = closest(event, "[data-node]")?.dataset.node;
  for (const line of all("[data-ends]")) {
    line.classList.toggle("traced", line.matches(`[data-ends~="${name}"]`));
  }
}

localizeTimes(document);
// A wide screen shows the filters anyway. This tells a screen reader so.
if (document.querySelector("#filters > summary")?.checkVisibility() === false) {
  document.getElementById("filters")?.setAttribute("open", "");
}
keepPlace();
followChanges();
watchSelection();
document.addEventListener("keydown", onKey);
document.addEventListener("mouseover", traceLines);
document.addEventListener("focusin", traceLines);
document.addEventListener("mousedown", (event) => {
  // A click that the shield takes must not take the focus either.
  if (closest(event, ".shield")) event.preventDefault();
});
document.addEventListener("click", (event) => {
  if (closest(event, "#theme")) switchTheme();
  const copy = closest(event, "[data-copy]");
  if (copy) copyCommand(copy);
});
