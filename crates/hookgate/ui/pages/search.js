// One box for every kind of id. The text's shape rules some kinds out; the rest are asked at once.

import { empty, heading, linkButton, section } from "../components/layout.js";
import { PAGE_SIZE, pagedTable } from "../components/table.js";
import { path } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { filtered, flatMapped, merged, onePage } from "../lib/paging.js";
import { ALL_TENANTS } from "../lib/visit.js";
import { deadLetterColumns } from "./dead-letters.js";
import { deliveryColumns } from "./deliveries.js";
import { endpointColumns } from "./endpoints.js";
import { eventColumns } from "./events.js";
import { keyColumns } from "./keys.js";
import { messageColumns } from "./messages.js";
import { sourceColumns } from "./sources.js";

/** Text that cannot be an id or a filter of some kind simply finds none of that kind. @param {unknown} error */
function noMatch(error) {
  if (error instanceof Problem && (error.status === 404 || error.status === 422)) return onePage([]);
  throw error;
}

/** @param {Visit} visit */
export async function searchPage(visit) {
  const text = (visit.query.q ?? "").trim();
  if (!text)
    return [
      heading("Search"),
      empty("search", "What are you looking for?", "Press / and type any id, a job id or an event type."),
    ];
  const lower = text.toLowerCase();

  /** @param {string} route @param {RegExp} shape */
  const byId = async (route, shape) =>
    shape.test(lower)
      ? visit.api.get(route + path`/${lower}`).then((found) => onePage([found]), noMatch)
      : onePage([]);
  /** @param {string} route @param {string} filter @param {string} value */
  const byFilter = (route, filter, value = text) =>
    visit.api.list(route, { [filter]: value, limit: PAGE_SIZE }).catch(noMatch);
  /** @param {string} route @param {...string} fields */
  const byText = (route, ...fields) =>
    filtered(visit.api.list(route, { limit: 1000 }), (item) =>
      fields.some((field) => item[field]?.toLowerCase().includes(lower)),
    );
  /** @param {string} title @param {import("../components/table.js").Columns<any>} columns @param {...Promise<Page<any>>} lookups */
  async function results(title, columns, ...lookups) {
    const page = await filtered(merged(lookups), firstSightings());
    const counter = `${title.toLowerCase().replace(" ", "_")}_pages`;
    return page.items.length > 0 && section(title, await pagedTable(visit, columns, page, counter));
  }

  // Whoever names a message or a job wants to know where it went.
  const named = merged([byId("/messages", /^msg_[0-9a-f]{32}$/), byFilter("/messages", "job_id")]);
  const sections = await Promise.all([
    results("Messages", messageColumns, named, byFilter("/messages", "event_type")),
    results(
      "Deliveries",
      deliveryColumns,
      byId("/deliveries", /^[0-9a-f]{32}$/),
      flatMapped(named, ({ id }) => byFilter("/deliveries", "message_id", id)),
      byFilter("/deliveries", "event_type"),
      byFilter("/deliveries", "endpoint_id"),
    ),
    results("Dead letters", deadLetterColumns, byId("/dead-letters", /^dl_[0-9a-f]{32}$/)),
    results("Endpoints", endpointColumns, byText("/endpoints", "id", "url", "description")),
    results(
      "Events",
      eventColumns,
      byId("/events", /^\d+$/),
      byFilter("/events", "event_id"),
      byFilter("/events", "event_type"),
    ),
    results("Sources", sourceColumns, byId("/sources", /^\d+$/), byText("/sources", "name")),
    lower.startsWith("key_") && results("Keys", keyColumns, byText("/keys", "id")),
  ]);
  const widen =
    visit.can.administer &&
    !visit.acrossTenants &&
    linkButton(visit, "Search all tenants", "/search", { q: text, tenant: ALL_TENANTS });
  const nothing = empty(
    "search",
    "Nothing found",
    "Ids, job ids and event types must match whole. Finished work is removed after the retention period.",
    widen,
  );
  return [
    heading("Search", { about: `The newest matches for “${text}”` }),
    sections.some(Boolean) ? sections : nothing,
  ];
}

/** A test that passes each object once, since several lookups may find the same one. */
function firstSightings() {
  const seen = new Set();
  return (/** @type {{ tenant_id: string, id: unknown }} */ { tenant_id, id }) => {
    const key = `${tenant_id}/${id}`;
    return !seen.has(key) && Boolean(seen.add(key));
  };
}
