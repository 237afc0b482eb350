import { ageFilter, choiceFilter, emptyList, filterBar, pickFilter, since } from "../components/filters.js";
import { ago, badge, endpointLink, link } from "../components/labels.js";
import { empty, heading, linkButton, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { listTable, table } from "../components/table.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { findEndpoints, findEventTypes } from "./finders.js";

const STATUS_CLASSES = [
  { value: "2xx", note: "Accepted" },
  { value: "3xx", note: "Redirected" },
  { value: "4xx", note: "Refused" },
  { value: "5xx", note: "The receiver failed" },
];

/** A pending delivery's badge says what it waits for. @param {Delivery} delivery */
export function deliveryBadge({ status, held, attempt_count }) {
  if (status !== "pending") return badge(status);
  return badge(held ? "held" : attempt_count ? "retrying" : "pending");
}

/** @type {import("../components/table.js").Columns<Delivery>} */
export const deliveryColumns = {
  "Event type": ({ id, event_type }, visit) => link(visit, event_type || "No type", path`/deliveries/${id}`),
  Status: deliveryBadge,
  Endpoint: endpointLink,
  "Last result": ({ last_http_status: status, last_error: error }) =>
    (status || error) && h("span.muted", { title: error }, status ? `HTTP ${status}` : error),
  Attempts: ({ attempt_count }) => attempt_count,
  Created: ({ created_at }) => ago(created_at),
};

/**
 * All the deliveries of a message or an event. They are watched apart from their payload, which may be large.
 * @param {Visit} visit @param {Query} origin @param {Child} whenNone
 */
export const liveDeliveries = (visit, origin, whenNone) =>
  live(visit, {
    everyMs: 2000,
    load: () => visit.api.listAll("/deliveries", { ...origin, order: "asc" }),
    draw(deliveries) {
      const content = deliveries.length ? table(visit, deliveryColumns, deliveries) : whenNone;
      return content && section("Deliveries", content);
    },
  });

/** @param {Visit} visit */
export async function deliveriesPage(visit) {
  const { query } = visit;
  const filters = {
    status: query.status,
    endpoint_id: query.endpoint_id,
    event_type: query.event_type,
    http_status: query.http_status?.toLowerCase(),
    since: since(visit),
  };
  const fault =
    !/^([1-5](\d\d|xx))?$/.test(filters.http_status ?? "") &&
    "Give a code such as 404, or a class such as 5xx.";
  const none = empty(
    "delivery",
    "No deliveries yet",
    "Each event makes one delivery for every endpoint that wants it.",
    linkButton(visit, "Go to endpoints", "/endpoints"),
  );
  return [
    heading("Deliveries", { about: "Each event’s way to one endpoint." }),
    filterBar(
      visit,
      choiceFilter(visit, "status", {
        All: "",
        Pending: "pending",
        Succeeded: "succeeded",
        Dead: "dead",
        Cancelled: "cancelled",
      }),
      ageFilter(visit),
      pickFilter(visit, "event_type", "Event type", findEventTypes(visit)),
      pickFilter(visit, "endpoint_id", "Endpoint id", findEndpoints(visit)),
      pickFilter(
        visit,
        "http_status",
        "Status code",
        async (text) => STATUS_CLASSES.filter(({ value }) => value.startsWith(text)),
        fault,
      ),
    ),
    !fault &&
      (await listTable(visit, "/deliveries", filters, deliveryColumns, emptyList(visit, filters, none))),
  ];
}
