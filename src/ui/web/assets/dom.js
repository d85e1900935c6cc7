// Finds elements, and updates them in place.

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
export function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * Returns the element that an event happened on or in.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function closest(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * Rewrites the times in the reader's own time zone and language.
 * @param {ParentNode} within
 * @returns {void}
 */
export function localizeTimes(within) {
  const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
  const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of within.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    if (!Number.isNaN(date.valueOf())) {
      time.textContent = (time.classList.contains("day") ? day : moment).format(date);
    }
  }
}

/**
 * Makes `node` like `wanted`, and keeps every node that can stay. So the focus, what is typed, ticked or
 * selected, and what is open all stay too. An element that is marked `data-own` belongs to a script.
 * @param {Node} node
 * @param {Node} wanted
 * @returns {void}
 */
export function morph(node, wanted) {
  if (!(node instanceof Element && wanted instanceof Element)) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  if (node.hasAttribute("data-own")) return;
  copyAttributes(node, wanted);
  const rest = [...node.childNodes];
  for (const child of wanted.childNodes) {
    const position = rest.findIndex((it, at) => idOf(it) === idOf(child) && (idOf(it) !== "" || at === 0));
    if (rest[position]?.nodeName === child.nodeName) {
      for (const passed of rest.splice(0, position)) passed.remove();
      morph(/** @type {Node} */ (rest.shift()), child);
    } else {
      node.insertBefore(child.cloneNode(true), rest[0] ?? null);
    }
  }
  for (const unwanted of rest) unwanted.remove();
}

/**
 * A form's `id` property may be its field of that name, so this reads the attribute.
 * @param {Node} node
 * @returns {string}
 */
export function idOf(node) {
  return (node instanceof Element && node.getAttribute("id")) || "";
}

/**
 * @param {Element} element
 * @param {Element} wanted
 * @returns {void}
 */
function copyAttributes(element, wanted) {
  for (const name of new Set([...element.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === element.getAttribute(name)) continue;
    if (value === null) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value);
    }
  }
}
