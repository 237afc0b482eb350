// Small inline things: states, times and links.

import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { dateTime, endpointName, relative } from "../lib/format.js";

/** @type {Record<string, Tone>} */
const TONES = {
  succeeded: "good",
  healthy: "good",
  active: "good",
  pending: "info",
  held: "info",
  retrying: "warn",
  degraded: "warn",
  paused: "warn",
  deprecated: "warn",
  "needs a secret": "warn",
  dead: "bad",
  failing: "bad",
};

/** @param {string} text @param {Tone} tone */
export const badge = (text, tone = TONES[text] ?? "plain") => h(`span.badge.${tone}`, text);

/** @param {number | null} status */
export const isSuccess = (status) => status !== null && status >= 200 && status < 300;

/** @param {number | null} status */
export const httpStatus = (status) =>
  badge(status ? `HTTP ${status}` : "no reply", isSuccess(status) ? "good" : "bad");

/** @param {string} at */
export const ago = (at) => h("time.ago", { datetime: at, title: dateTime(at) }, relative(at));

/** @param {string | null} at */
export const moment = (at) => at && h("time", { datetime: at, title: at }, dateTime(at));

setInterval(() => {
  for (const time of document.querySelectorAll("time.ago"))
    time.textContent = relative(time.getAttribute("datetime") ?? "");
}, 1000);

/** @param {Visit} visit @param {Child} text @param {string} route @param {Query} [query] */
export const link = (visit, text, route, query) => h("a", { href: visit.href(route, query) }, text);

/** An id is never shortened, so that whatever is read or copied from a page can be searched for. @param {string} id */
export const idLabel = (id) => h("code.id", id);

/** Null if there is none. @param {Record<string, string>} metadata */
export function metadataLabel(metadata) {
  const pairs = Object.entries(metadata).map(([name, value]) =>
    h("div", h("span.muted", `${name}: `), value),
  );
  return pairs.length ? pairs : null;
}

/** Names are looked up once for each visit, however many rows show them. @type {WeakMap<Visit, Map<string, Promise<string>>>} */
const namesByVisit = new WeakMap();

/**
 * Shows `standIn` until the object's name is known.
 * @param {Visit} visit @param {string} route @param {string} tenant @param {string} standIn @param {(object: any) => string} nameOf
 */
function namedLink(visit, route, tenant, standIn, nameOf) {
  const element = link(visit, standIn, route, { tenant });
  /** @type {Map<string, Promise<string>>} */
  const names = namesByVisit.get(visit) ?? new Map();
  const key = `${tenant}${route}`;
  const name = names.get(key) ?? visit.api.get(route, { tenant }).then(nameOf, () => standIn);
  namesByVisit.set(visit, names.set(key, name));
  name.then((text) => (element.textContent = text));
  return element;
}

/** @param {{ endpoint_id: string, tenant_id: string }} owner @param {Visit} visit */
export const endpointLink = ({ endpoint_id: id, tenant_id }, visit) =>
  namedLink(visit, path`/endpoints/${id}`, tenant_id, id, endpointName);

/** @param {{ source_id: number | null, tenant_id: string }} owner @param {Visit} visit */
export const sourceLink = ({ source_id: id, tenant_id }, visit) =>
  id !== null && namedLink(visit, path`/sources/${id}`, tenant_id, `Source ${id}`, ({ name }) => name);
