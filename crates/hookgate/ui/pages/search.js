// One box for every kind of id. The text's shape rules some kinds out; the rest are asked at once.

import { empty, heading, linkButton, section } from "../components/layout.js";
import { table } from "../components/table.js";
import { api, newest, path, Problem } from "../lib/api.js";
import { acrossTenants, ALL_TENANTS, can } from "../lib/session.js";
import { deadLetterColumns } from "./dead-letters.js";
import { deliveryColumns } from "./deliveries.js";
import { endpointColumns } from "./endpoints.js";
import { eventColumns } from "./events.js";
import { keyColumns } from "./keys.js";
import { messageColumns } from "./messages.js";
import { sourceColumns } from "./sources.js";

const SHOWN = 20;

/** Text that cannot be an id or a filter of some kind simply finds none of that kind. @param {unknown} error */
function noMatch(error) {
  if (error instanceof Problem && (error.status === 404 || error.status === 422)) return [];
  throw error;
}

/** @param {Visit} visit */
export async function searchPage({ query }) {
  const text = (query.q ?? "").trim();
  if (!text)
    return [
      heading("Search"),
      empty("search", "What are you looking for?", "Press / and type any id, a job id or an event type."),
    ];
  const lower = text.toLowerCase();

  /** @param {string} route @param {RegExp} shape */
  const byId = async (route, shape) =>
    shape.test(lower) ? api.get(route + path`/${lower}`).then((found) => [found], noMatch) : [];
  /** @param {string} route @param {string} filter */
  const byFilter = (route, filter) =>
    newest(route, { [filter]: text, limit: SHOWN }).then(({ items }) => items, noMatch);
  /** @param {string} route @param {...string} fields */
  const byText = async (route, ...fields) =>
    (await newest(route, { limit: 1000 })).items.filter((item) =>
      fields.some((field) => item[field]?.toLowerCase().includes(lower)),
    );

  // Whoever names a message or a job wants to know where it went.
  const named = [byId("/messages", /^msg_[0-9a-f]{32}$/), byFilter("/messages", "job_id")];
  const sections = await Promise.all([
    results("Messages", messageColumns, ...named, byFilter("/messages", "event_type")),
    results(
      "Deliveries",
      deliveryColumns,
      byId("/deliveries", /^[0-9a-f]{32}$/),
      ...named.map(deliveriesOf),
      byFilter("/deliveries", "event_type"),
      byFilter("/deliveries", "endpoint_id"),
    ),
    results("Dead letters", deadLetterColumns(), byId("/dead-letters", /^dl_[0-9a-f]{32}$/)),
    results("Endpoints", endpointColumns, byText("/endpoints", "id", "url", "description")),
    results(
      "Events",
      eventColumns,
      byId("/events", /^\d+$/),
      byFilter("/events", "event_id"),
      byFilter("/events", "event_type"),
    ),
    results("Sources", sourceColumns, byId("/sources", /^\d+$/), byText("/sources", "name")),
    lower.startsWith("key_") && results("Keys", keyColumns(), byText("/keys", "id")),
  ]);
  const widen =
    can.administer() &&
    !acrossTenants() &&
    linkButton("Search all tenants", "/search", { q: text, tenant: ALL_TENANTS });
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

/** @param {Promise<Message[]>} messages */
async function deliveriesOf(messages) {
  const pages = (await messages).map(({ id }) => newest("/deliveries", { message_id: id, limit: SHOWN }));
  return (await Promise.all(pages)).flatMap(({ items }) => items);
}

/** @param {string} title @param {import("../components/table.js").Columns<any>} columns @param {...Promise<any[]>} lookups */
async function results(title, columns, ...lookups) {
  const found = new Map(
    (await Promise.all(lookups)).flat().map((item) => [`${item.tenant_id}/${item.id}`, item]),
  );
  return found.size > 0 && section(title, table(columns, [...found.values()].slice(0, SHOWN)));
}
