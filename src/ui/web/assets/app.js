// What the pages do in the browser: the theme, the keys, and following changes. They work without it.

const POLL_MILLISECONDS = 1500;
const FOCUSABLE = "a[href], button, input:not([type=hidden]), summary";

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * @param {ParentNode} within
 * @returns {HTMLInputElement[]}
 */
function tickedBoxes(within) {
  return /** @type {HTMLInputElement[]} */ (all("input:checked", within));
}

// The theme

/** @returns {void} */
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

/** @returns {void} */
function switchTheme() {
  const isSystemDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = localStorage.getItem("theme") ?? (isSystemDark ? "dark" : "light");
  localStorage.setItem("theme", theme === "dark" ? "light" : "dark");
  applyTheme();
}

// Following changes

/** @returns {boolean} */
function isFollowing() {
  return sessionStorage.getItem("still") === null;
}

/** @returns {void} */
function switchFollowing() {
  if (isFollowing()) {
    sessionStorage.setItem("still", "");
  } else {
    sessionStorage.removeItem("still");
  }
  showFollowing();
}

/** @returns {void} */
function showFollowing() {
  document.getElementById("follow")?.setAttribute("aria-pressed", String(isFollowing()));
}

/**
 * @param {HTMLElement} main
 * @returns {Promise<void>}
 */
async function follow(main) {
  if (isFollowing() && !document.hidden) {
    let isOffline = false;
    try {
      await refresh(main);
    } catch {
      isOffline = true;
    }
    document.getElementById("offline")?.toggleAttribute("hidden", !isOffline);
  }
  setTimeout(follow, POLL_MILLISECONDS, main);
}

/**
 * Draws the live parts of the page again, if anything has changed.
 * @param {HTMLElement} main
 * @returns {Promise<void>}
 */
async function refresh(main) {
  const reply = await fetch("live");
  const stamp = await reply.text();
  if (!reply.ok) throw new Error(stamp);
  if (stamp === main.dataset.stamp) return;

  const source = await fetch(main.dataset.here ?? "", { headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await source.text(), "text/html");
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) {
      replace(part, fresh);
    } else if (main.contains(part)) {
      // The page has become an error, as when its note was deleted.
      part.replaceChildren(...all("[role=alert]", page));
    }
  }
  main.dataset.stamp = stamp;
}

/**
 * Keeps what is open, what is ticked and what has the focus.
 * @param {HTMLElement} part
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function replace(part, fresh) {
  const open = all("details[open]", part).map((details) => details.id);
  for (const details of all("details", fresh)) {
    details.toggleAttribute("open", open.includes(details.id));
  }
  if (part.innerHTML === fresh.innerHTML) return;

  const ticked = tickedBoxes(part).map((box) => `${box.name}=${box.value}`);
  const refocus = rememberFocus(part);
  part.replaceChildren(...fresh.childNodes);
  for (const box of part.querySelectorAll("input")) {
    if (ticked.includes(`${box.name}=${box.value}`)) box.checked = true;
  }
  refocus();
}

/**
 * The focus goes back only to the same control of the same item, so a key never acts on another.
 * @param {HTMLElement} part
 * @returns {() => void} Puts it back.
 */
function rememberFocus(part) {
  const focused = document.activeElement;
  if (!focused || !part.contains(focused)) return () => {};
  const owner = focused.closest("[data-item][id]") ?? part;
  return () => {
    const successor = document.getElementById(owner.id);
    if (!successor) return;
    const controls = focused === owner ? [successor] : all(FOCUSABLE, successor);
    const same = controls.find((it) => focused === owner || it.outerHTML === focused.outerHTML);
    same?.focus({ preventScroll: true });
  };
}

// The keys

/**
 * @param {KeyboardEvent} event
 * @returns {void}
 */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const isTyping = target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const items = all("[data-item]");
  const position = items.findIndex((item) => item.contains(target));

  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "j") {
    items[position + 1]?.focus();
  } else if (event.key === "k") {
    items[position - 1]?.focus();
  } else if (event.key === "Enter" && target === items[position]) {
    target.querySelector("a")?.click();
  } else if (position >= 0 && !event.repeat) {
    const control = all("[data-key]", items[position]).find((it) => it.dataset.key === event.key);
    if (control instanceof HTMLButtonElement) sessionStorage.setItem("position", String(position));
    control?.click();
  }
}

/**
 * After a decision by key, the item that has moved up is the next to be decided on.
 * @returns {void}
 */
function resumeAtPosition() {
  const position = sessionStorage.getItem("position");
  sessionStorage.removeItem("position");
  const items = all("[data-item]");
  if (position !== null) (items[Number(position)] ?? items.at(-1))?.focus();
}

// The graph

/**
 * Brings out the lines of the node that is pointed at or has the focus.
 * @param {Event} event
 * @returns {void}
 */
function traceLines(event) {
  const node = /** @type {Element} */ (event.target).closest("[data-node]");
  const name = node?.getAttribute("data-node");
  for (const line of all("[data-ends]")) {
    line.classList.toggle("traced", line.matches(`[data-ends~="${name}"]`));
  }
}

/**
 * @param {string} id
 * @param {() => void} action
 * @returns {void}
 */
function enableButton(id, action) {
  document.getElementById(id)?.addEventListener("click", action);
  document.getElementById(id)?.removeAttribute("hidden");
}

/** @returns {void} */
function start() {
  const main = document.getElementById("main");
  if (!main) return;
  enableButton("theme", switchTheme);
  document.addEventListener("keydown", onKey);
  document.addEventListener("mouseover", traceLines);
  document.addEventListener("focusin", traceLines);
  resumeAtPosition();
  // A page with a form to fill in is left alone.
  if (main.querySelector("[data-live]")) {
    // So that Back and a reload do not say again what was done.
    history.replaceState(null, "", main.dataset.here + location.hash);
    enableButton("follow", switchFollowing);
    showFollowing();
    setTimeout(follow, POLL_MILLISECONDS, main);
  }
}

applyTheme();
document.addEventListener("DOMContentLoaded", start);
