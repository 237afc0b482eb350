// A list of suggestions under a text input, which the server finds for what has been typed.

import { h, show } from "../lib/dom.js";

/** @typedef {{ value: string, label?: string, note?: string | null | false }} Suggestion */
/** @typedef {(text: string) => Promise<Suggestion[]>} Finder */

export const MAX_SUGGESTIONS = 20;
const TYPING_PAUSE_MS = 120;

let made = 0;

/**
 * Returns the input with its list. Other text can still be typed. Until something is, `find` gets no text.
 * @param {HTMLInputElement} input @param {Finder} find @param {(value: string) => void} onChoose
 */
export function withSuggestions(input, find, onChoose) {
  const list = h("div", {
    id: `suggestions-${++made}`,
    role: "listbox",
    "aria-label": "Suggestions",
    tabindex: -1,
  });
  /** @type {Suggestion[]} */
  let shown = [];
  let [active, turn] = [-1, 0];

  /** @param {Suggestion[]} suggestions */
  function draw(suggestions) {
    shown = suggestions;
    const options = shown.map(({ value, label = value, note }, at) =>
      h(
        "div",
        { id: `${list.id}-${at}`, role: "option", onclick: () => choose(value) },
        h("span", label),
        note && [" ", h("small", note)],
      ),
    );
    show(list, options);
    list.hidden = !shown.length;
    input.ariaExpanded = `${!list.hidden}`;
    activate(-1);
  }

  /** @param {number} index */
  function activate(index) {
    active = index;
    [...list.children].forEach((option, at) => (option.ariaSelected = `${at === active}`));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} text @param {number} pauseMs */
  async function open(text, pauseMs = 0) {
    const mine = ++turn;
    activate(-1);
    await new Promise((done) => setTimeout(done, pauseMs));
    // The page reports a server that is away, and the input works without suggestions.
    const found = mine === turn ? await find(text).catch(() => []) : [];
    if (mine === turn && document.activeElement === input) draw(found.slice(0, MAX_SUGGESTIONS + 1));
  }

  function close() {
    turn += 1;
    draw([]);
  }

  /** @param {string} value */
  function choose(value) {
    close();
    onChoose(value);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) open("");
    else if (step)
      activate(active < 0 && step < 0 ? shown.length - 1 : (active + step + shown.length) % shown.length);
    else if (event.key === "Enter" && active >= 0) choose(shown[active].value);
    else if (event.key === "Escape" && !list.hidden) close();
    else return void (event.key === "Enter" && close());
    event.preventDefault();
  }

  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", autocomplete: "off" });
  input.setAttribute("aria-controls", list.id);
  input.addEventListener("keydown", onkeydown);
  input.addEventListener("input", () => open(input.value.trim(), TYPING_PAUSE_MS));
  input.addEventListener("click", () => list.hidden && open(""));
  input.addEventListener("blur", close);
  // The input keeps the focus, or the list would close before the click.
  list.onmousedown = (event) => event.preventDefault();
  close();
  const element = h("div.suggestions");
  input.replaceWith(element);
  element.append(input, list);
  return element;
}
