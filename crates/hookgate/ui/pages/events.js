import { button, outlastingDoublePress } from "../components/button.js";
import { body, formFields, headerLines } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { ageFilter, emptyList, filterBar, pickFilter, since, textFilter } from "../components/filters.js";
import { ago, link, moment, sourceLink } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, section } from "../components/layout.js";
import { listTable } from "../components/table.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { liveHistory } from "./audit.js";
import { liveDeliveries } from "./deliveries.js";
import { findSources } from "./finders.js";

/** @type {import("../components/table.js").Columns<SourceEvent>} */
export const eventColumns = {
  "Event type": ({ id, event_type }, visit) => link(visit, event_type || `Event ${id}`, path`/events/${id}`),
  "Provider’s id": ({ event_id }) => h("code", { title: event_id }, event_id),
  From: sourceLink,
  Received: ({ received_at }) => ago(received_at),
};

/** @param {Visit} visit */
export async function eventsPage(visit) {
  const { query } = visit;
  const filters = {
    source_id: query.source_id,
    event_type: query.event_type,
    event_id: query.event_id,
    containing: query.containing,
    since: since(visit),
  };
  const fault = !/^\d{0,15}$/.test(query.source_id?.trim() ?? "") && "A source’s id is a number, such as 3.";
  const none = empty(
    "event",
    "No events yet",
    "What providers send to your sources is kept here.",
    linkButton(visit, "Go to sources", "/sources"),
  );
  return [
    heading("Events", { about: "What your sources received and verified." }),
    filterBar(
      visit,
      ageFilter(visit),
      textFilter(visit, "event_type", "Event type"),
      textFilter(visit, "event_id", "Provider’s id"),
      textFilter(visit, "containing", "Text in the body"),
      pickFilter(visit, "source_id", "Source id", findSources(visit), fault),
    ),
    !fault && (await listTable(visit, "/events", filters, eventColumns, emptyList(visit, filters, none))),
  ];
}

/** @param {Visit} visit */
export async function eventPage(visit) {
  const { id } = visit;
  const route = path`/events/${id}`;
  /** @type {SourceEvent} */
  const event = await visit.api.get(route);
  async function forwardAgain() {
    const { deliveries } = await outlastingDoublePress(visit.api.post(`${route}/replay`));
    if (!deliveries.length)
      throw new Error("Nothing was forwarded. No active endpoint of its source matches this event.");
    toast(`${plural(deliveries.length, "delivery", "deliveries")} queued`);
  }
  const actions = [
    button("Download body", () => visit.api.download(`${route}/body`, `event-${event.id}.bin`)),
    visit.can.manage && button("Erase", () => erase(visit, event)),
    visit.can.resend && button("Forward again", forwardAgain),
  ];
  return [
    heading(event.event_type || `Event ${event.id}`, {
      back: ["Events", visit.href("/events")],
      about: h("code", event.event_id),
      actions,
    }),
    card(
      facts({
        Id: event.id,
        From: sourceLink(event, visit),
        Received: [moment(event.received_at), event.imported && " (imported)"],
        Tenant: event.tenant_id,
      }),
    ),
    await liveDeliveries(visit, { source_event_id: event.id }, null),
    h(
      "div.columns",
      h("div.stack", content(event)),
      h(
        "div.stack",
        event.query && section("Query", formFields(event.query)),
        section("Headers", headerLines(event.headers)),
      ),
    ),
    await liveHistory(visit, "event"),
  ];
}

/** @param {Visit} visit @param {SourceEvent} event */
function erase(visit, { id, tenant_id }) {
  ask(visit, {
    title: "Erase this event?",
    tenant: tenant_id,
    about:
      "Its body, deliveries and dead letters are removed for good. If the provider sends it again, that still counts as a duplicate.",
    verb: "Erase",
    danger: true,
    async submit() {
      await visit.api.delete(path`/events/${id}`);
      toast("Event erased");
      visit.go("/events");
    },
  });
}

/** @param {SourceEvent} event */
function content({ payload, headers }) {
  const encoding = headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (encoding !== "identity")
    return section(
      "Body",
      card(h("p.muted", `It came compressed with ${encoding}. Download it to read it.`)),
    );
  // Some senders label JSON as a form, as curl does.
  const isForm = /x-www-form-urlencoded/i.test(headers["content-type"] ?? "") && !/^\s*[{[]/.test(payload);
  return [isForm && section("Form fields", formFields(payload)), section("Body", body(payload))];
}
