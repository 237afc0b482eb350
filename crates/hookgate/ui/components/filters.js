// Filters keep their state in the address.

import { h } from "../lib/dom.js";
import { empty, linkButton } from "./layout.js";
import { withSuggestions } from "./suggestions.js";

/**
 * Text that is typed counts from Enter, or from the next use of the bar. Leaving a field does not apply it,
 * since that would draw the page again in the middle of the click that left it.
 * An action that works on what the filters match calls `apply` first, and goes on with the visit that it returns.
 * @param {Visit} visit @param {...Child} filters
 */
export function filterBar(visit, ...filters) {
  const submit = h("button", { hidden: true }, "Apply");
  const form = h("form.filters", { oninput, onsubmit }, filters, submit);
  const inputs = [...form.querySelectorAll("input")];
  const typed = () => Object.fromEntries(inputs.map(({ name, value }) => [name, value.trim()]));
  const isApplied = () => inputs.every(({ value, defaultValue }) => value === defaultValue);

  function oninput() {
    submit.hidden = isApplied();
    for (const choice of form.querySelectorAll("a"))
      choice.href = visit.hrefWith({ ...typed(), [`${choice.dataset.name}`]: choice.dataset.value });
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    visit.filter(typed());
  }

  return Object.assign(form, { apply: () => (isApplied() ? visit : visit.filter(typed())) });
}

/** One of a few values; the first is the default. @param {Visit} visit @param {string} name @param {Record<string, string>} choices values by label */
export function choiceFilter(visit, name, choices) {
  const chosen = visit.query[name] ?? Object.values(choices)[0];
  const links = Object.entries(choices).map(([label, value]) =>
    h(
      "a",
      { href: visit.hrefWith({ [name]: value }), "aria-current": value === chosen && "true" },
      { "data-name": name, "data-value": value },
      label,
    ),
  );
  return h("div.choices", { role: "group", "aria-label": name }, links);
}

/** @param {Visit} visit @param {string} name @param {string} label @param {string | false} [fault] what is wrong with its value @returns {[HTMLInputElement, Child]} */
export const textFilter = (visit, name, label, fault) => [
  h("input", {
    type: "search",
    name,
    autocomplete: "off",
    placeholder: label,
    "aria-label": label,
    "aria-invalid": fault && "true",
    value: visit.query[name],
  }),
  fault && h("span.fault.bad", { role: "alert" }, fault),
];

/**
 * A text filter that suggests values, and applies one that is chosen.
 * @param {Visit} visit @param {string} name @param {string} label @param {import("./suggestions.js").Finder} find @param {string | false} [fault]
 */
export function pickFilter(visit, name, label, find, fault) {
  const [input, message] = textFilter(visit, name, label, fault);
  input.type = "text";
  function apply(/** @type {string} */ value) {
    input.value = value;
    input.form?.requestSubmit();
  }
  return [withSuggestions(input, find, apply), message];
}

/** How far back to look. The address holds a span, so that a bookmark stays useful. @param {Visit} visit */
export const ageFilter = (visit) =>
  choiceFilter(visit, "hours", { "Any time": "", Hour: "1", Day: "24", Week: "168" });

/** @param {Visit} visit */
export const since = ({ query: { hours } }) =>
  +hours > 0 ? new Date(Math.max(0, Date.now() - +hours * 3_600_000)).toISOString() : undefined;

/** The empty state of a list: `whenUnfiltered`, unless the filters are to blame. @param {Visit} visit @param {Query} filters @param {Child} whenUnfiltered */
export function emptyList(visit, filters, whenUnfiltered) {
  if (!Object.values(filters).some(Boolean)) return whenUnfiltered;
  const clear = linkButton(visit, "Clear filters", visit.route);
  let hint = "Filters match whole values.";
  if (filters.containing) hint = "The letter case of a text must match.";
  if (filters.q) hint = "Try a shorter part of a name.";
  return empty("search", "Nothing matches", hint, clear);
}
