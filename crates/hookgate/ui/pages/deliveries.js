import { ageFilter, choiceFilter, emptyList, filterBar, since, textFilter } from "../components/filters.js";
import { ago, badge, endpointLink, link } from "../components/labels.js";
import { empty, heading, linkButton } from "../components/layout.js";
import { pagedTable } from "../components/table.js";
import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** A pending delivery's badge says what it waits for. @param {Delivery} delivery */
export function deliveryBadge({ status, held, attempt_count }) {
  if (status !== "pending") return badge(status);
  return badge(held ? "held" : attempt_count ? "retrying" : "pending");
}

/** @type {import("../components/table.js").Columns<Delivery>} */
export const deliveryColumns = {
  "Event type": ({ id, event_type }) => link(event_type, path`/deliveries/${id}`),
  Status: deliveryBadge,
  Endpoint: endpointLink,
  "Last result": ({ last_http_status: status, last_error: error }) =>
    (status || error) && h("span.muted", { title: error }, status ? `HTTP ${status}` : error),
  Attempts: ({ attempt_count }) => attempt_count,
  Created: ({ created_at }) => ago(created_at),
};

/** @param {Visit} visit */
export async function deliveriesPage({ query }) {
  const filters = {
    status: query.status,
    endpoint_id: query.endpoint_id,
    event_type: query.event_type,
    since: since(query),
  };
  const none = empty(
    "delivery",
    "No deliveries yet",
    "Each event makes one delivery for every endpoint that wants it.",
    linkButton("Go to endpoints", "/endpoints"),
  );
  return [
    heading("Deliveries", { about: "Each event’s way to one endpoint." }),
    filterBar(
      choiceFilter("status", {
        All: "",
        Pending: "pending",
        Succeeded: "succeeded",
        Dead: "dead",
        Cancelled: "cancelled",
      }),
      ageFilter(),
      textFilter("event_type", "Event type"),
      textFilter("endpoint_id", "Endpoint id"),
    ),
    await pagedTable("/deliveries", filters, deliveryColumns, emptyList(filters, none)),
  ];
}
