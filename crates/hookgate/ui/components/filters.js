// Filters keep their state in the address.

import { h } from "../lib/dom.js";
import { currentAddress, href, setQuery } from "../lib/router.js";
import { empty, linkButton } from "./layout.js";

/** @param {...Child} filters */
export const filterBar = (...filters) => h("div.filters", filters);

/** One of a few values; the first is the default. @param {string} name @param {Record<string, string>} choices values by label */
export function choiceFilter(name, choices) {
  const { route, query } = currentAddress();
  const chosen = query[name] ?? Object.values(choices)[0];
  return h(
    "div.choices",
    { role: "group", "aria-label": name },
    Object.entries(choices).map(([label, value]) =>
      h(
        "a",
        { href: href(route, { ...query, [name]: value }), "aria-current": value === chosen && "true" },
        label,
      ),
    ),
  );
}

/** @param {string} name @param {string} label */
export function textFilter(name, label) {
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: currentAddress().query[name],
  });
  input.onchange = () => setQuery({ [name]: input.value.trim() });
  return input;
}

/** How far back to look. The address holds a span, so that a bookmark stays useful. */
export const ageFilter = () => choiceFilter("hours", { "Any time": "", Hour: "1", Day: "24", Week: "168" });

/** @param {Visit["query"]} query */
export const since = ({ hours }) =>
  +hours > 0 ? new Date(Date.now() - +hours * 3_600_000).toISOString() : undefined;

/** The empty state of a list: `whenUnfiltered`, unless the filters are to blame. @param {Query} filters @param {Child} whenUnfiltered */
export function emptyList(filters, whenUnfiltered) {
  if (!Object.values(filters).some(Boolean)) return whenUnfiltered;
  return empty(
    "search",
    "Nothing matches",
    "Filters match whole values.",
    linkButton("Clear filters", currentAddress().route),
  );
}
