// One box for every kind of id, and for text in payloads. The text's shape rules some kinds out; the rest
// are asked at once.

import { empty, heading, linkButton, notice, section } from "../components/layout.js";
import { keyOf, PAGE_SIZE, pagedTable, without } from "../components/table.js";
import { path } from "../lib/address.js";
import { isAbandoned, messageOf, Problem } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { filtered, flatMapped, merged, onePage } from "../lib/paging.js";
import { searchPayloads } from "../lib/payload-search.js";
import { ALL_TENANTS } from "../lib/visit.js";
import { deadLetterColumns } from "./dead-letters.js";
import { deliveryColumns } from "./deliveries.js";
import { endpointColumns } from "./endpoints.js";
import { eventColumns } from "./events.js";
import { keyColumns } from "./keys.js";
import { messageColumns } from "./messages.js";
import { sourceColumns } from "./sources.js";
import { tenantColumns } from "./tenants.js";

/** A small store is searched within this time, and its page is then drawn only once. */
const FIRST_DRAW_MS = 400;

/** Text that cannot be an id or a filter of some kind simply finds none of that kind. @param {unknown} error */
function noMatch(error) {
  if (error instanceof Problem && [404, 409, 422].includes(error.status ?? 0)) return onePage([]);
  throw error;
}

/** @param {Visit} visit */
export async function searchPage(visit) {
  const text = (visit.query.q ?? "").trim();
  if (!text)
    return [
      heading("Search"),
      empty(
        "search",
        "What are you looking for?",
        "Press / and type any id, an event type, or text from a payload.",
      ),
    ];
  const drawSections = lookUp(visit, text);
  const shown = h("div.stack");
  /** @type {Child} */
  let status = h("p.hint", { role: "status" }, "Still reading older payloads…");
  /** @type {Promise<unknown> | undefined} */
  let drawing;
  const [inData, inBodies] = ["/messages", "/events"].map((route) =>
    searchPayloads(visit, route, text, PAGE_SIZE, drawAgain),
  );

  async function draw() {
    const note = status;
    const sections = await drawSections(inData.found(), inBodies.found());
    show(shown, sections.some(Boolean) || note ? [sections, note] : nothing(visit, text));
  }
  function drawAgain() {
    drawing &&= drawing.then(draw).catch(report);
  }
  /** @param {unknown} error */
  function report(error) {
    if (!isAbandoned(error)) shown.append(notice("bad", "The search is not complete", messageOf(error)));
  }

  const ended = Promise.all([inData, inBodies].map((search) => search.ended.catch(noMatch))).then(
    () => (status = null),
    (error) => (status = notice("bad", "Not all payloads were read", messageOf(error))),
  );
  await Promise.race([ended, new Promise((done) => setTimeout(done, FIRST_DRAW_MS))]);
  if (status) ended.then(drawAgain);
  await (drawing = draw());
  return [heading("Search", { about: `The newest matches for “${text}”` }), shown];
}

/** @param {Visit} visit @param {string} text */
function nothing(visit, text) {
  const widen =
    visit.can.administer &&
    !visit.acrossTenants &&
    linkButton(visit, "Search all tenants", "/search", { q: text, tenant: ALL_TENANTS });
  return empty(
    "search",
    "Nothing found",
    "Ids and event types must match whole, and text in a payload in its letter case. Finished work is removed after the retention period.",
    widen,
  );
}

/**
 * Starts the quick lookups. The function that it returns draws them, along with what the payloads have given.
 * @param {Visit} visit @param {string} text
 */
function lookUp(visit, text) {
  const lower = text.toLowerCase();

  /** @param {string} route @param {RegExp} shape @param {string} id */
  const byId = async (route, shape, id = lower) =>
    shape.test(lower)
      ? visit.api.get(route + path`/${id}`).then((found) => onePage([found]), noMatch)
      : onePage([]);
  /** @param {string} route @param {string} filter @param {string} value */
  const byFilter = (route, filter, value = text) =>
    visit.api.list(route, { [filter]: value, limit: PAGE_SIZE }).catch(noMatch);
  /** @param {string} title @param {import("../components/table.js").Columns<any>} columns @param {...Promise<Page<any>>} lookups */
  async function results(title, columns, ...lookups) {
    const page = await filtered(merged(lookups), firstSightings());
    const counter = `${title.toLowerCase().replace(" ", "_")}_pages`;
    return page.items.length > 0 && section(title, await pagedTable(visit, columns, page, counter));
  }

  /** @param {Promise<Page<Message>>} messages */
  const deliveriesOf = (messages) =>
    flatMapped(messages, ({ id }) => byFilter("/deliveries", "message_id", id));

  const named = merged([byId("/messages", /^msg_[0-9a-f]{32}$/), byFilter("/messages", "job_id")]);
  const messages = merged([named, byFilter("/messages", "event_type")]);
  const namedEvents = merged([byId("/events", /^\d+$/), byFilter("/events", "event_id")]);
  const events = merged([namedEvents, byFilter("/events", "event_type")]);
  // Whoever names a message, a job or an event wants to know where it went.
  const deliveries = merged([
    // An imported delivery's id can have any shape.
    byId("/deliveries", /^[!-~]{8,}$/, /^[0-9a-f]{32}$/.test(lower) ? lower : text),
    deliveriesOf(named),
    forwardsOf(namedEvents),
    byFilter("/deliveries", "event_type"),
    byFilter("/deliveries", "endpoint_id"),
  ]);
  const letters = byId("/dead-letters", /^dl_[0-9a-f]{32}$/);
  const endpoints = byFilter("/endpoints", "q", hostOf(text));
  const sources = merged([byId("/sources", /^\d+$/), byFilter("/sources", "q")]);
  const keys =
    lower.startsWith("key_") &&
    filtered(visit.api.list("/keys", { limit: 1000 }), ({ id }) => id.includes(lower));
  const tenants = visit.can.listTenants && byFilter("/tenants", "q");

  return (/** @type {Promise<Page<Message>>} */ inData, /** @type {Promise<Page<SourceEvent>>} */ inBodies) =>
    Promise.all([
      results("Messages", messageColumns, messages, inData),
      results("Deliveries", deliveryColumns, deliveries, deliveriesOf(inData), forwardsOf(inBodies)),
      results("Dead letters", deadLetterColumns, letters),
      results("Endpoints", endpointColumns, endpoints),
      results("Events", eventColumns, events, inBodies),
      results("Sources", sourceColumns, sources),
      keys && results("Keys", keyColumns, keys),
      tenants && results("Tenants", without("", tenantColumns), tenants),
    ]);
}

/** The server knows only the host of an endpoint's URL, since the rest may be secret. @param {string} text */
const hostOf = (text) => (/^https?:/.test(text) && URL.canParse(text) ? new URL(text).hostname : text);

/** @param {Promise<Page<SourceEvent>>} events */
const forwardsOf = (events) => flatMapped(events, async ({ deliveries }) => onePage(deliveries));

/** A test that passes each object once, since several lookups may find the same one. */
function firstSightings() {
  const seen = new Set();
  return (/** @type {object} */ item) => !seen.has(keyOf(item)) && Boolean(seen.add(keyOf(item)));
}
