// A form's fields. Each reads as the value that the API takes under its name; an empty one reads as null.

import { messageOf, Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { indented, parsePayload } from "../lib/json.js";

/** @typedef {{ name: string, label: string, element: HTMLElement, control: HTMLElement, read: () => any, parts?: Field[] }} Field */
/** @typedef {{ hint?: string, placeholder?: string, required?: boolean }} Extras */

let made = 0;

/**
 * @param {string} name @param {string} label
 * @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control
 * @param {Extras} extras @param {(text: string) => unknown} parse
 * @returns {Field}
 */
function field(name, label, control, { hint, placeholder, required = false }, parse = (text) => text) {
  const id = `field-${++made}`;
  Object.assign(control, { id, required, spellcheck: false, autocapitalize: "off" });
  if (placeholder) control.setAttribute("placeholder", placeholder);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const element = h(
    "div.field",
    h("label", { for: id }, label),
    control,
    hint && h("p.hint", { id: `${id}-hint` }, hint),
  );
  function read() {
    const text = control.value.trim();
    try {
      return text ? parse(text) : null;
    } catch (error) {
      throw new Problem({ field: name, detail: `${label}: ${messageOf(error)}` });
    }
  }
  return { name, label, element, control, read };
}

/** @template V @typedef {(name: string, label: string, value?: V | null, extras?: Extras) => Field} Maker */

/** @type {Maker<string>} */
export const textField = (name, label, value, extras = {}) =>
  field(name, label, h("input", { value, autocomplete: "off" }), extras);

/** A text area, because some providers' keys have several lines. @type {Maker<string>} */
export const secretField = (name, label, value, extras = {}) =>
  field(name, label, h("textarea", { rows: 1, autocomplete: "off" }, value), extras);

/** Certificates and keys. @type {Maker<string>} */
export const pemField = (name, label, value, extras = {}) =>
  field(name, label, h("textarea.short", { rows: 2, autocomplete: "off" }, value), extras);

/** @type {Maker<number>} */
export const numberField = (name, label, value, extras = {}) =>
  field(name, label, h("input", { type: "number", min: 0, step: "any", value }), extras, Number);

/** Items apart by commas or spaces. @type {Maker<string[]>} */
export const listField = (name, label, value, extras = {}) =>
  field(name, label, h("input", { value: value?.join(", ") }), extras, items);

/** @type {Maker<number[]>} */
export const statusesField = (name, label, value, extras = {}) =>
  field(name, label, h("input", { value: value?.join(", ") }), extras, (text) =>
    items(text).map((item) => {
      if (!/^\d{3}$/.test(item)) throw new Error(`“${item}” is not an HTTP status.`);
      return Number(item);
    }),
  );

/** @param {string} text */
const items = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @type {Maker<unknown>} */
export const jsonField = (name, label, value, extras = {}) =>
  field(name, label, h("textarea", { rows: 3 }, value != null && indented(value)), extras, parsePayload);

/** @param {Record<string, string> | undefined} metadata */
export const metadataField = (metadata = {}) =>
  jsonField("metadata", "Metadata", Object.keys(metadata).length ? metadata : null, {
    placeholder: '{"plan": "team"}',
    hint: "Your own notes, as an object of strings.",
  });

/** One pair on each line. @param {string} separator @param {RegExp} pattern @returns {Maker<Record<string, string>>} */
const pairsField =
  (separator, pattern) =>
  (name, label, value, extras = {}) => {
    const lines = Object.entries(value ?? {}).map((pair) => pair.join(separator));
    return field(name, label, h("textarea", { rows: 2 }, lines.join("\n")), extras, (text) =>
      Object.fromEntries(
        text.split(/\s*\n\s*/).map((line, at) => {
          const pair = pattern.exec(line);
          if (!pair) throw new Error(`line ${at + 1} is not “Name${separator}value”.`);
          return pair.slice(1);
        }),
      ),
    );
  };

export const headersField = pairsField(": ", /^([^:]+?)\s*:\s*(.*)$/);

// No colon in a name, or "TOKEN: abc=" would be taken for one.
export const variablesField = pairsField("=", /^([^:=]+?)\s*=\s*(.*)$/);

/** Shown in the browser's time zone. @type {Maker<Date>} */
export function timeField(name, label, value, extras = {}) {
  const local = value && new Date(+value - value.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  return field(name, label, h("input", { type: "datetime-local", value: local }), extras, (text) =>
    new Date(text).toISOString(),
  );
}

/** @param {string} name @param {string} label @param {Record<string, string>} choices labels by value @param {string} [chosen] @param {Extras} extras */
export function selectField(name, label, choices, chosen, extras = {}) {
  const options = Object.entries(choices).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return field(name, label, h("select", options), extras);
}

/** @type {Maker<boolean>} */
export function checkField(name, label, checked, extras = {}) {
  const control = h("input", { type: "checkbox", checked });
  const base = field(name, label, control, extras);
  base.element.classList.add("check");
  return { ...base, read: () => control.checked };
}

/**
 * Makes `dependent` appear, and count, only while the value of `choice` passes `test`.
 * @param {Field} choice @param {(value: any) => boolean} test @param {Field} dependent @returns {Field}
 */
export function onlyWhen(choice, test, dependent) {
  function update() {
    dependent.element.hidden = !test(choice.read());
    // Or a hidden field that is required would keep the form from being sent.
    dependent.control.toggleAttribute("disabled", dependent.element.hidden);
  }
  choice.control.addEventListener("change", update);
  update();
  return { ...dependent, read: () => (dependent.element.hidden ? null : dependent.read()) };
}
