import { button } from "../components/button.js";
import { body, headerLines } from "../components/code.js";
import { ageFilter, emptyList, filterBar, since, textFilter } from "../components/filters.js";
import { ago, link, moment, sourceLink } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, section } from "../components/layout.js";
import { pagedTable, table } from "../components/table.js";
import { toast } from "../components/toast.js";
import { api, download, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { can } from "../lib/session.js";
import { deliveryColumns } from "./deliveries.js";

/** @type {import("../components/table.js").Columns<SourceEvent>} */
export const eventColumns = {
  "Event type": ({ id, event_type }) => link(event_type || `Event ${id}`, path`/events/${id}`),
  "Provider’s id": ({ event_id }) => h("code", { title: event_id }, event_id),
  From: sourceLink,
  Received: ({ received_at }) => ago(received_at),
};

/** @param {Visit} visit */
export async function eventsPage({ query }) {
  const filters = {
    source_id: query.source_id,
    event_type: query.event_type,
    event_id: query.event_id,
    since: since(query),
  };
  const none = empty(
    "event",
    "No events yet",
    "What providers send to your sources is kept here.",
    linkButton("Go to sources", "/sources"),
  );
  return [
    heading("Events", { about: "What your sources received and verified." }),
    filterBar(
      ageFilter(),
      textFilter("event_type", "Event type"),
      textFilter("event_id", "Provider’s id"),
      textFilter("source_id", "Source id"),
    ),
    await pagedTable("/events", filters, eventColumns, emptyList(filters, none)),
  ];
}

/** @param {Visit} visit */
export async function eventPage({ id }) {
  const route = path`/events/${id}`;
  /** @type {SourceEvent} */
  const event = await api.get(route);
  async function forwardAgain() {
    const { deliveries } = await api.post(`${route}/replay`);
    toast(`${plural(deliveries.length, "delivery", "deliveries")} queued`);
    refresh();
  }
  const actions = [
    button("Download body", () => download(`${route}/body`, `event-${event.id}.bin`)),
    can.manage() && button("Forward again", forwardAgain),
  ];
  return [
    heading(event.event_type || `Event ${event.id}`, {
      back: ["Events", "/events"],
      about: h("code", event.event_id),
      actions,
    }),
    card(
      facts({
        Id: event.id,
        From: sourceLink(event),
        Received: moment(event.received_at),
        Tenant: event.tenant_id,
      }),
    ),
    event.deliveries.length > 0 && section("Deliveries", table(deliveryColumns, event.deliveries)),
    h(
      "div.columns",
      section("Body", body(event.payload ?? "")),
      section("Headers", headerLines(event.headers)),
    ),
  ];
}
