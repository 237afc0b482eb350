// An endpoint's `events`, chosen from the catalogue.

import { listField } from "../components/fields.js";
import { badge } from "../components/labels.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { covers, familyOf } from "./catalogue.js";

/** A shorter list needs no filter. */
const FILTER_FROM = 9;

/** @param {string[]} events @param {EventType[]} catalogue @returns {import("../components/fields.js").Field} */
export function eventTypesField(events, catalogue) {
  const hint = "Names or patterns, such as invoice.paid, user.*";
  if (!catalogue.length) return listField("events", "Event types", events, { placeholder: "All", hint });

  const chosen = new Set(events);
  /** @type {Map<string, HTMLInputElement>} */
  const boxes = new Map();
  /** @param {string} name @param {Child} note @param {Child} [mark] */
  function choice(name, note, mark) {
    const box = h("input", { type: "checkbox" });
    box.onchange = () => {
      chosen[box.checked ? "add" : "delete"](name);
      update();
    };
    boxes.set(name, box);
    return h("label", box, h("span", h("code", name), " ", mark, note && h("small", note)));
  }
  const rows = [...Map.groupBy(catalogue, familyOf)].flatMap(([family, types]) => {
    const members = types.map(({ name, description, deprecated }) =>
      choice(name, description, deprecated && badge("deprecated")),
    );
    if (!family || types.length < 2) return members;
    for (const member of members) member.classList.add("member");
    return [choice(`${family}.*`, "All of these, and any that are added later"), ...members];
  });
  const others = listField(
    "events",
    "Other event types",
    events.filter((name) => !boxes.has(name)),
    { hint },
  );
  const summary = h("p.hint", { "aria-live": "polite" });

  /** @param {string} name */
  const isCovered = (name) =>
    [...chosen].some((each) => each !== name && boxes.has(each) && covers(each, name));
  /** @returns {string[]} */
  const read = () => [
    ...[...chosen].filter((name) => boxes.has(name) && !isCovered(name)),
    ...(others.read() ?? []),
  ];
  function update() {
    for (const [name, box] of boxes)
      Object.assign(box, { disabled: isCovered(name), checked: chosen.has(name) || isCovered(name) });
    const patterns = read();
    const count = catalogue.filter(({ name }) => patterns.some((pattern) => covers(pattern, name))).length;
    summary.textContent = patterns.length
      ? `It gets ${count} of these ${plural(catalogue.length, "type")}.`
      : "With none chosen, it gets every event type.";
  }
  others.control.oninput = update;
  update();

  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the list" });
  filter.oninput = () => {
    for (const row of rows)
      row.hidden = !row.textContent?.toLowerCase().includes(filter.value.trim().toLowerCase());
  };
  // Enter in a filter is a habit, and must not save the form.
  filter.onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());
  const element = h(
    "div.stack",
    h(
      "fieldset.field",
      h("legend", "Event types"),
      catalogue.length >= FILTER_FROM && filter,
      h("div.checklist", rows),
      summary,
    ),
    others.element,
  );
  return { ...others, label: "Event types", element, read: () => (read().length ? read() : null) };
}
