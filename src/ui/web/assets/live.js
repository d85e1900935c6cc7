// Keeps an open page true without moving anything under the pointer. A change that would move something
// waits behind a button. The user's own actions and searches are sent from here too, so that the page stays.

import { all, closest, idOf, localizeTimes, morph } from "./dom.js";
import { regainFocus } from "./place.js";
import { NOTHING, select, selected } from "./selection.js";

const POLL_MILLISECONDS = 1500;
const PARTS = "#content :is([data-live], [data-item])[id]:not([inert])";
const ITEMS = "#content [data-item][id]:not([inert])";

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
/** Counts the user's own requests. The answer to an earlier request is out of date. */
let turn = 0;
let isActing = false;

/**
 * Whether an action is on its way, or has only just ended.
 * @returns {boolean}
 */
export function isBusy() {
  return isActing || all(".shield").some((shield) => shield.getAnimations().length > 0);
}

/**
 * @param {string} url
 * @param {URLSearchParams} [form] The fields to post.
 * @returns {Promise<{ page: Document, response: Response }>}
 */
async function load(url, form) {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(url, { method: form ? "POST" : "GET", body: form, headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    localizeTimes(page);
    offline?.toggleAttribute("hidden", response.status !== 403);
    return { page, response };
  } catch (error) {
    offline?.removeAttribute("hidden");
    throw error;
  }
}

/** @returns {string} */
function here() {
  return main.dataset.here ?? "";
}

/**
 * @param {string} id
 * @param {Document} page
 * @returns {void}
 */
function update(id, page) {
  const [element, fresh] = [document.getElementById(id), page.getElementById(id)];
  if (element && fresh) morph(element, fresh);
}

/**
 * Takes from `page` what never moves anything: the header's count and state, and the forms' new key.
 * @param {Document} page
 * @returns {void}
 */
function updateFrame(page) {
  const stamp = page.getElementById("main")?.dataset.stamp;
  if (!stamp) return;
  main.dataset.stamp = stamp;
  update("sections", page);
  update("state", page);
  for (const key of all("[name=once]")) key.setAttribute("value", `${Math.random()}`);
}

/**
 * Shows all of `page`, whatever that moves.
 * @param {Document} page
 * @returns {void}
 */
function showWhole(page) {
  const selection = selected();
  update("content", page);
  updateFrame(page);
  select(selection);
  announce("");
}

/**
 * @param {string} news The label of the button that shows what waits, or nothing if nothing does.
 * @returns {void}
 */
function announce(news) {
  for (const button of all("#news button")) {
    button.hidden = news === "";
    if (button.textContent !== news) button.textContent = news;
  }
}

/**
 * Returns all that a click in `part` could do.
 * @param {HTMLElement} part
 * @returns {string}
 */
function controlsOf(part) {
  const controls = all("a, button, [name=seen], [name=id]:not([data-own] *)", part);
  return controls.map((it) => it.getAttribute("href") ?? it.getAttribute("value")).join("\n");
}

/**
 * Updates a part, unless that would change a control, its height or text that is selected.
 * @param {HTMLElement} part
 * @param {HTMLElement} fresh
 * @returns {boolean} Whether the part is up to date.
 */
function updateQuietly(part, fresh) {
  // Words that have become private go at once, whatever that moves.
  if (fresh.hasAttribute("data-private")) morph(part, fresh);
  if (controlsOf(part) !== controlsOf(fresh)) return false;
  const selection = getSelection();
  const isSelected = selection?.isCollapsed === false && selection.containsNode(part, true);
  if (isSelected) return part.textContent === fresh.textContent;
  const [before, height] = [part.cloneNode(true), part.offsetHeight];
  morph(part, fresh);
  if (part.offsetHeight === height) return true;
  morph(part, before);
  return false;
}

/**
 * Returns the items of `page` that have only moved up from its next page.
 * @param {Document} page
 * @returns {HTMLElement[]}
 */
function movedUp(page) {
  if (!document.querySelector("#pager [data-next]")) return [];
  const items = all(ITEMS, page);
  const lastKnown = items.findLastIndex((item) => document.getElementById(idOf(item)));
  return lastKnown < 0 ? [] : items.slice(lastKnown + 1);
}

/**
 * Takes from `page` what can be taken quietly, and announces the rest.
 * @param {Document} page
 * @returns {void}
 */
function takeQuietly(page) {
  updateFrame(page);
  const shown = new Set(all(PARTS).map(idOf));
  const added = all(PARTS, page).filter((part) => !shown.has(idOf(part)));
  let isBehind = added.length > 0;
  for (const part of all(PARTS)) {
    const fresh = page.getElementById(idOf(part));
    if (!(fresh && updateQuietly(part, fresh))) isBehind = true;
  }
  select(selected());
  const old = movedUp(page);
  const newItems = added.filter((part) => part.matches("[data-item]") && !old.includes(part));
  if (newItems.length > 0) {
    announce(`${newItems.length} new`);
  } else {
    announce(isBehind ? "Show changes" : "");
  }
}

/** @returns {Promise<void>} */
async function poll() {
  const began = turn;
  try {
    if (!document.hidden && !isActing) {
      const stamp = (await load("live")).page.body.textContent;
      if (stamp !== main.dataset.stamp) {
        const { page } = await load(here());
        if (began === turn) takeQuietly(page);
      }
    }
  } catch {
    // The page says that the server does not answer, and the next turn asks again.
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

/**
 * Shows the page at `url` in place of this one.
 * @param {string} url
 * @returns {Promise<void>}
 */
async function showPage(url) {
  const began = ++turn;
  const { page } = await load(url);
  if (began !== turn) return;
  turn++;
  main.dataset.here = page.getElementById("main")?.dataset.here ?? here();
  history.replaceState(null, "", here());
  showWhole(page);
}

/** @returns {Promise<void>} */
async function showNews() {
  const known = new Set(all(ITEMS).map(idOf));
  await showPage(here());
  const firstNew = all(ITEMS).find((item) => !known.has(idOf(item)));
  firstNew?.focus();
  regainFocus();
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {URLSearchParams}
 */
function fieldsOf(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
}

/**
 * @param {HTMLFormElement} form
 * @returns {Promise<void>}
 */
function search(form) {
  // "All" meant the matches of the earlier search.
  if (selected().isAll) select(NOTHING);
  return showPage(`${form.getAttribute("action")}?${fieldsOf(form, null)}`);
}

/**
 * Leaves an item that has left the list in its place, so that no other moves, and goes on to the next.
 * @param {HTMLElement} item
 * @param {string} verdict
 * @returns {void}
 */
function closeItem(item, verdict) {
  const items = all(ITEMS);
  const next = items[items.indexOf(item) + 1] ?? items[items.indexOf(item) - 1];
  const isByKey = item.matches(":focus-visible, :has(:focus-visible)");
  item.dataset.verdict = verdict;
  item.inert = true;
  next?.focus({ preventScroll: !isByKey });
}

/**
 * Shows what the user's own action has changed.
 * @param {Document} page
 * @param {HTMLElement | null} item The item whose button was pressed, if it was an item's.
 * @param {string} verdict
 * @returns {void}
 */
function showResult(page, item, verdict) {
  const reopened = item ? [] : all("[data-verdict]").filter((it) => page.getElementById(idOf(it)));
  const changed = item ? [item] : reopened;
  for (const one of changed) {
    if (page.getElementById(idOf(one))) {
      update(idOf(one), page);
    } else {
      closeItem(one, verdict);
    }
  }
  reopened[0]?.focus();
  if (changed.length === 0 || all(ITEMS, page).length === 0) {
    showWhole(page);
  } else {
    document.getElementById("items")?.append(...movedUp(page).map((it) => it.cloneNode(true)));
    for (const id of ["list-head", "pager"]) update(id, page);
    if (!page.getElementById("pager")) document.getElementById("pager")?.remove();
    takeQuietly(page);
  }
  regainFocus();
}

/**
 * Shows why an action was refused, in the place of its receipt.
 * @param {Document} page
 * @returns {void}
 */
function showRefusal(page) {
  const toast = Object.assign(document.createElement("div"), { className: "toast bad" });
  const sentence = document.createElement("p");
  sentence.append(...(page.getElementById("alert") ?? page.body).childNodes);
  const dismiss = Object.assign(document.createElement("button"), { className: "quiet", textContent: "✕", ariaLabel: "Dismiss" });
  dismiss.dataset.dismiss = "";
  toast.append(sentence, dismiss);
  const shield = Object.assign(document.createElement("div"), { className: "shield" });
  document.getElementById("receipt")?.replaceChildren(toast, shield);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Promise<void>}
 */
async function act(form, submitter) {
  const item = /** @type {HTMLElement | null} */ (form.closest("[data-item]"));
  const { page, response } = await load(form.getAttribute("action") ?? "", fieldsOf(form, submitter));
  if (!response.ok) {
    const now = await load(here());
    showRefusal(page);
    showResult(now.page, item, "No longer here");
  } else if (page.getElementById("main")?.dataset.here === here()) {
    document.getElementById("receipt")?.replaceChildren(...all("#receipt > *", page));
    showResult(page, item, submitter?.dataset.done ?? "Done");
  } else {
    location.assign(response.url);
  }
}

/**
 * @param {SubmitEvent} event
 * @returns {void}
 */
function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.matches("#find")) {
    event.preventDefault();
    search(form).catch(ignore);
  } else if (form.matches("[method=post]")) {
    event.preventDefault();
    // Undo cannot be the action itself, sent again.
    if (form.querySelector("#undo") ? isActing : isBusy()) return;
    isActing = true;
    turn++;
    act(form, event.submitter)
      .catch(ignore)
      .finally(() => {
        isActing = false;
      });
  }
}

/**
 * Passes over a request that failed, since the page says so itself.
 * @param {unknown} error
 * @returns {void}
 */
function ignore(error) {
  if (document.getElementById("offline")?.hidden) throw error;
}

/** @returns {void} */
export function followChanges() {
  // A page with a form to fill in is left alone.
  if (!main.dataset.stamp) return;
  // So that Back and a reload do not say again what was done.
  history.replaceState(null, "", here() + location.hash);
  document.addEventListener("submit", onSubmit);
  document.addEventListener("input", (event) => {
    const form = closest(event, "#find");
    if (form instanceof HTMLFormElement) search(form).catch(ignore);
  });
  document.addEventListener("click", (event) => {
    if (closest(event, "#news button")) showNews().catch(ignore);
    if (closest(event, "[data-dismiss]")) {
      event.preventDefault();
      closest(event, ".toast")?.remove();
      regainFocus();
    }
  });
  setTimeout(poll, POLL_MILLISECONDS);
}
