// The address holds the page, its filters and the tenant (`#/deliveries?status=dead&tenant=acme`),
// so every view can be bookmarked or sent to a colleague.

import { queryString } from "./api.js";
import { can, session } from "./session.js";

/** @param {string} route @param {Query} query */
export function href(route, query = {}) {
  const tenant = query.tenant ?? session.tenant;
  return `#${route}${queryString({ ...query, tenant: can.switchTenant() && tenant !== "default" ? tenant : "" })}`;
}

/** Draws the current page again. */
export function refresh() {
  dispatchEvent(new Event("hashchange"));
}

/** @param {string} route @param {Query} [query] */
export function go(route, query) {
  const next = href(route, query);
  if (next === location.hash) refresh();
  else location.hash = next;
}

export function currentAddress() {
  const [, route, search] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [, section = "", id = ""] = route.split("/");
  return { route, section: `/${section}`, id, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** Changes some of the current page's filters. @param {Query} changes */
export function setQuery(changes) {
  const { route, query } = currentAddress();
  go(route, { ...query, ...changes });
}
