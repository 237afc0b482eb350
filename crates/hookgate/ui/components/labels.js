// Small inline things: states, times and links.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime, endpointName, relative, shortId } from "../lib/format.js";
import { href } from "../lib/router.js";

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

/** @param {Child} text @param {string} route @param {Query} [query] */
export const link = (text, route, query) => h("a", { href: href(route, query) }, text);

/** @param {string} id */
export const idLabel = (id) => h("code.muted", { title: id }, shortId(id));

/** Names are looked up once for each page, however many rows show them. @type {Map<string, Promise<string>>} */
const names = new Map();
addEventListener("hashchange", () => names.clear());

/** Shows `standIn` until the object's name is known. @param {string} route @param {string} tenant @param {string} standIn @param {(object: any) => string} nameOf */
function namedLink(route, tenant, standIn, nameOf) {
  const element = link(standIn, route, { tenant });
  const key = `${tenant}${route}`;
  const name = names.get(key) ?? api.get(route, { tenant }).then(nameOf, () => standIn);
  names.set(key, name);
  name.then((text) => (element.textContent = text));
  return element;
}

/** @param {{ endpoint_id: string, tenant_id: string }} owner */
export const endpointLink = ({ endpoint_id: id, tenant_id }) =>
  namedLink(path`/endpoints/${id}`, tenant_id, shortId(id), endpointName);

/** @param {{ source_id: number | null, tenant_id: string }} owner */
export const sourceLink = ({ source_id: id, tenant_id }) =>
  id !== null && namedLink(path`/sources/${id}`, tenant_id, `Source ${id}`, ({ name }) => name);
