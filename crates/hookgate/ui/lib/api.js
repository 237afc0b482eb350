// Calls to the JSON API. Addresses are relative, so a proxy may add a path prefix.

import { parseJson } from "./json.js";
import { can, isPortal, session } from "./session.js";

/** @typedef {{ query?: Query, body?: unknown, tenant?: string | null }} Options */

/** A refusal by the server, or a fault in a form's field. */
export class Problem extends Error {
  /** @param {{ detail: string, status?: number, field?: string }} problem */
  constructor({ detail, status, field }) {
    super(detail);
    this.status = status;
    this.field = field;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * A template tag that encodes each value as one path segment, since an id may hold any text.
 * @param {TemplateStringsArray} parts @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** The `?a=b` for the values that are set. @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value == null || value === "" ? [] : [[name, `${value}`]],
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** @param {string} method @param {string} route @param {Options} options */
async function send(method, route, { query = {}, body, tenant }) {
  const headers = new Headers();
  if (isPortal()) headers.set("Authorization", `Bearer ${session.token}`);
  if (can.switchTenant()) headers.set("Hookgate-Tenant", tenant ?? session.tenant);
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const response = await fetch(`${isPortal() ? "portal/api" : "."}${route}${queryString(query)}`, {
    method,
    headers,
    body: JSON.stringify(body),
    credentials: isPortal() ? "omit" : "same-origin",
    // Under the page's own `no-referrer`, some browsers send writes with `Origin: null`.
    referrerPolicy: "same-origin",
  }).catch(() => {
    throw new Problem({ detail: "The server cannot be reached." });
  });
  if (response.ok) return response;
  if (response.status === 401 && session.caller) session.onEnd();
  const problem = await response.json().catch(() => ({}));
  throw new Problem({
    detail: `The server answered ${response.status}.`,
    ...problem,
    status: response.status,
  });
}

/** @param {string} method @returns {(route: string, options?: Options) => Promise<any>} */
const caller =
  (method) =>
  async (route, options = {}) => {
    const text = await (await send(method, route, options)).text();
    return text ? parseJson(text) : null;
  };

export const api = {
  get: caller("GET"),
  post: caller("POST"),
  patch: caller("PATCH"),
  delete: caller("DELETE"),
};

/** A reply as it came. @param {string} route */
export const getText = async (route) => (await send("GET", route, {})).text();

/** One page of a list, newest first. @param {string} route @param {Query} query @returns {Promise<{ items: any[], cursor: string | null }>} */
export async function newest(route, query) {
  const page = await api.get(route, { query: { order: "desc", ...query } });
  const plural = route.slice(route.lastIndexOf("/") + 1).replace("-", "_");
  return { items: page[plural], cursor: page.next_cursor };
}

/** Saves a reply as a file. A plain link could not name the tenant. @param {string} route @param {string} name @param {Options} options */
export async function download(route, name, options = {}) {
  const content = await (await send("GET", route, options)).blob();
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
