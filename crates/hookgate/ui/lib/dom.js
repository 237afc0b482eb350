// Pages are built from nodes, never from markup, so a string can only ever become text.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * Makes an element: `h("a.button", { href }, "Open")`. A function named `onclick` listens to `click`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector
 * @param {...(Attributes | Child)} content
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(/** @type {Tag} */ (tag));
  if (classes.length) element.classList.add(...classes);
  return fill(element, content);
}

/** @param {string} tag @param {...(Attributes | Child)} content */
export function svg(tag, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), content);
}

/** @template {Element} E @param {E} element @param {(Attributes | Child)[]} content */
function fill(element, content) {
  for (const item of content) {
    if (!item || typeof item !== "object" || item instanceof Node || Array.isArray(item)) {
      element.append(...nodes(item));
      continue;
    }
    for (const [name, value] of Object.entries(item)) {
      if (typeof value === "function") element.addEventListener(name.slice(2), value);
      else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : `${value}`);
    }
  }
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child == null || child === false) return [];
  return [child instanceof Node ? child : `${child}`];
}

/**
 * Replaces an element's content. Focus moves to the new twin of whatever held it, so that a page can
 * update itself under someone who uses the keyboard.
 * @param {Element} element @param {...Child} content
 */
export function show(element, ...content) {
  /** @param {Element} control */
  const identity = (control) =>
    control.getAttribute("href") ?? control.getAttribute("aria-label") ?? control.textContent;
  const focused = document.activeElement;
  const hadFocus = focused && focused !== element && element.contains(focused);
  element.replaceChildren(...nodes(content));
  if (!hadFocus) return;
  const twin = [...element.querySelectorAll(focused.localName)].find(
    (each) => identity(each) === identity(focused),
  );
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}
