import { button } from "../components/button.js";
import { choiceFilter, filterBar, textFilter } from "../components/filters.js";
import { empty, heading } from "../components/layout.js";
import { live } from "../components/live.js";
import { table } from "../components/table.js";
import { h } from "../lib/dom.js";
import { deliveryColumns } from "./deliveries.js";
import { eventColumns } from "./events.js";
import { messageColumns } from "./messages.js";

const SHOWN = 30;

/** @type {Map<string, import("../components/table.js").Columns<any>>} */
const STREAMS = new Map(
  Object.entries({ deliveries: deliveryColumns, messages: messageColumns, events: eventColumns }),
);

/** @param {Visit} visit */
export async function tailPage(visit) {
  const { query } = visit;
  const stream = STREAMS.has(query.of) ? query.of : "deliveries";
  const state = h("span.badge.good.pulse", "live");
  const toggle = button("Pause", () => {
    paused = !paused;
    toggle.textContent = paused ? "Resume" : "Pause";
    Object.assign(
      state,
      paused
        ? { className: "badge plain", textContent: "paused" }
        : { className: "badge good pulse", textContent: "live" },
    );
  });
  let paused = false;
  /** @type {Set<unknown> | undefined} */
  let seen;

  /** @param {{ id: unknown }[]} items */
  function draw(items) {
    const element = table(visit, STREAMS.get(stream) ?? {}, items);
    element
      .querySelectorAll("tbody tr")
      .forEach((row, at) => row.classList.toggle("fresh", seen?.has(items[at].id) === false));
    seen = new Set(items.map(({ id }) => id));
    return items.length
      ? element
      : empty("tail", `Waiting for ${stream}`, "They appear here as they happen.");
  }

  const load = async () =>
    (await visit.api.list(`/${stream}`, { limit: SHOWN, event_type: query.event_type })).items;
  return [
    heading("Live tail", {
      badge: state,
      about: `The newest ${SHOWN}, updated every second.`,
      actions: toggle,
    }),
    filterBar(
      visit,
      choiceFilter(visit, "of", { Deliveries: "deliveries", Messages: "messages", Events: "events" }),
      textFilter(visit, "event_type", "Event type"),
    ),
    await live(visit, { everyMs: 1000, load, draw, paused: () => paused }),
  ];
}
