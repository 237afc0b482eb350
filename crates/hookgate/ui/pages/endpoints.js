import { button } from "../components/button.js";
import { choiceFilter, emptyList, filterBar, textFilter } from "../components/filters.js";
import { ago, badge, link } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { listTable } from "../components/table.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { endpointName, endpointNote } from "../lib/format.js";
import { createEndpoint } from "./endpoint-form.js";
import { FORMATS } from "./formats.js";
import { POLLED } from "./polling.js";

/** @param {Endpoint} endpoint */
export const subscriptions = ({ events, source_id }) =>
  events.join(", ") || (source_id ? "All of its source" : "All");

/** @type {import("../components/table.js").Columns<Endpoint>} */
export const endpointColumns = {
  Endpoint: (endpoint, visit) => [
    link(visit, endpointName(endpoint), path`/endpoints/${endpoint.id}`, { tenant: endpoint.tenant_id }),
    endpointNote(endpoint) && h("span.note", endpoint.description),
    !endpoint.url?.endsWith(`//${endpointName(endpoint)}`) &&
      h("small", { title: endpoint.url }, endpoint.url ?? POLLED),
  ],
  Health: ({ health }) => badge(health.status),
  Events: subscriptions,
  Format: ({ kind, format }) => kind === "http" && FORMATS[format],
  Created: ({ created_at }) => ago(created_at),
};

/** @param {Visit} visit */
export async function endpointsPage(visit) {
  const { query } = visit;
  const filters = {
    q: query.q,
    active: { active: "true", inactive: "false" }[query.show],
    troubled: query.show === "troubled" || undefined,
  };
  const create = (/** @type {string} */ label) =>
    visit.can.create && button(label, () => createEndpoint(visit), "primary");
  const none = empty(
    "endpoint",
    "No endpoints yet",
    "An endpoint is a URL that gets signed webhooks.",
    create("Add the first endpoint"),
  );
  return [
    heading("Endpoints", { about: "Where webhooks are sent.", actions: create("New endpoint") }),
    filterBar(
      visit,
      choiceFilter(visit, "show", {
        All: "",
        Active: "active",
        "Needs attention": "troubled",
        Inactive: "inactive",
      }),
      textFilter(visit, "q", "Id, description or host"),
    ),
    await listTable(visit, "/endpoints", filters, endpointColumns, emptyList(visit, filters, none)),
  ];
}
