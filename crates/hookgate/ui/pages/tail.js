import { button } from "../components/button.js";
import { choiceFilter, filterBar, pickFilter, textFilter } from "../components/filters.js";
import { ago } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { live } from "../components/live.js";
import { table, without } from "../components/table.js";
import { lastActivity, watchActivity } from "../lib/activity.js";
import { h } from "../lib/dom.js";
import { watchNewest } from "../lib/newest.js";
import { deliveryColumns } from "./deliveries.js";
import { eventColumns } from "./events.js";
import { findEndpoints } from "./finders.js";
import { messageColumns } from "./messages.js";

const SHOWN = 30;

/** @type {import("../components/table.js").Columns<Delivery>} */
const activityColumns = {
  ...without("Created", deliveryColumns),
  When: (delivery) => ago(lastActivity(delivery)),
};

/** @type {Map<string, import("../components/table.js").Columns<any>>} */
const STREAMS = new Map(
  Object.entries({ deliveries: activityColumns, messages: messageColumns, events: eventColumns }),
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

  /** A delivery is news again after each attempt. @param {{ id: unknown, attempt_count?: number }} item */
  const markOf = ({ id, attempt_count }) => `${id}/${attempt_count}`;

  /** @param {{ id: unknown }[]} items */
  function draw(items) {
    const element = table(visit, STREAMS.get(stream) ?? {}, items);
    element
      .querySelectorAll("tbody tr")
      .forEach((row, at) => row.classList.toggle("fresh", seen?.has(markOf(items[at])) === false));
    seen = new Set(items.map(markOf));
    return items.length
      ? element
      : empty("tail", `Waiting for ${stream}`, "They appear here as they happen.");
  }

  const { event_type, endpoint_id } = query;
  const newest = watchNewest(visit, `/${stream}`, { event_type, limit: SHOWN });
  const load =
    stream === "deliveries"
      ? watchActivity(visit, { event_type, endpoint_id }, SHOWN)
      : async () => (await newest()).items;
  return [
    heading("Live tail", {
      badge: state,
      about: `The latest ${SHOWN}, updated every second.`,
      actions: toggle,
    }),
    filterBar(
      visit,
      choiceFilter(visit, "of", { Deliveries: "deliveries", Messages: "messages", Events: "events" }),
      textFilter(visit, "event_type", "Event type"),
      stream === "deliveries" && pickFilter(visit, "endpoint_id", "Endpoint id", findEndpoints(visit)),
    ),
    await live(visit, { everyMs: 1000, load, draw, paused: () => paused }),
  ];
}
