// Calls to the JSON API. Addresses are relative, so a proxy may add a path prefix.

import { queryString } from "./address.js";
import { parseJson } from "./json.js";

/** @typedef {{ query?: Query, body?: unknown, tenant?: string, headers?: Record<string, string> }} Options */

/** Most tasks end at once, so the pauses between looks at one start short. */
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [25, 1000];

/** A refusal by the server, or a fault in a form's field. */
export class Problem extends Error {
  /** @param {{ detail: string, status?: number, code?: string, field?: string }} problem */
  constructor({ detail, status, code, field }) {
    super(detail);
    this.code = code;
    this.status = status;
    this.field = field;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/** Whether a request was not sent because its page had been left. @param {unknown} error */
export const isAbandoned = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * A client that acts for one tenant with the sign-in cookie, or for one portal link. Once `signal` has
 * fired it sends nothing more. A request that is under way still finishes, so that its outcome is known.
 * @param {{ tenant?: string, link?: PortalLink, signal?: AbortSignal, onUnauthorized?: () => void }} binding
 */
export function apiClient({ tenant: ownTenant, link, signal, onUnauthorized } = {}) {
  /** @param {string} method @param {string} route @param {Options} options */
  async function send(method, route, { query = {}, body, tenant = ownTenant, headers: given } = {}) {
    signal?.throwIfAborted();
    const headers = new Headers(given);
    if (link) headers.set("Authorization", `Bearer ${link.token}`);
    // A key with one tenant names it too, since another tab can replace the cookie with another tenant's.
    else if (tenant) headers.set("Hookgate-Tenant", tenant);
    if (body !== undefined) headers.set("Content-Type", "application/json");
    const response = await fetch(`${link ? "portal/api" : "."}${route}${queryString(query)}`, {
      method,
      headers,
      body: JSON.stringify(body),
      credentials: link ? "omit" : "same-origin",
      // Under the page's own `no-referrer`, some browsers send writes with `Origin: null`.
      referrerPolicy: "same-origin",
    }).catch(() => {
      throw new Problem({ detail: "The server cannot be reached." });
    });
    if (response.ok) return response;
    if (response.status === 401 && !signal?.aborted) onUnauthorized?.();
    const problem = await response.json().catch(() => ({}));
    throw new Problem({
      detail: `The server answered ${response.status}.`,
      ...problem,
      status: response.status,
    });
  }

  /** @param {string} method @returns {(route: string, options?: Options) => Promise<any>} */
  const json = (method) => async (route, options) => {
    const text = await (await send(method, route, options)).text();
    return text ? parseJson(text) : null;
  };

  /** The first page of a list, which is newest first. @param {string} route @param {Query} query @returns {Promise<Page<any>>} */
  async function list(route, query = {}) {
    const reply = await json("GET")(route, { query: { order: "desc", ...query } });
    const plural = route === "/audit" ? "entries" : route.slice(route.lastIndexOf("/") + 1).replace("-", "_");
    const cursor = reply.next_cursor;
    // A search that found nothing in its first stretch of rows is not an empty list.
    if (cursor && !reply[plural].length) return list(route, { ...query, cursor });
    return { items: reply[plural], next: cursor ? () => list(route, { ...query, cursor }) : null };
  }

  return {
    get: json("GET"),
    post: json("POST"),
    patch: json("PATCH"),
    delete: json("DELETE"),
    list,

    /**
     * Makes a call that may start a task, and follows that to its end, also after the page has been left.
     * Resolves to the task's count, or to 0 if the call started none.
     * @param {string} method @param {string} route @param {Options} options @param {(done: number) => void} onProgress
     */
    async runTask(method, route, options, onProgress) {
      const response = await send(method, route, { ...options, headers: { Prefer: "respond-async" } });
      /** @type {Task} */
      let task = response.status === 202 && (await response.json());
      if (!task) return 0;
      const watcher = apiClient({ tenant: options.tenant ?? ownTenant, link });
      for (
        let pause = FIRST_PAUSE_MS;
        task.status === "running";
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS)
      ) {
        if (pause > 4 * FIRST_PAUSE_MS) onProgress(task.done);
        await new Promise((done) => setTimeout(done, pause));
        task = await watcher.get(`/tasks/${task.id}`).catch((error) => {
          throw new Problem({ detail: `The work goes on, but its progress is unknown. ${messageOf(error)}` });
        });
      }
      if (task.error) throw new Problem({ detail: task.error });
      return task.done;
    },

    /** Every item of a list, however many pages it has. @param {string} route @param {Query} query */
    async listAll(route, query) {
      let page = await list(route, { limit: 1000, ...query });
      const items = page.items;
      while (page.next) items.push(...(page = await page.next()).items);
      return items;
    },

    /** A reply as it came. @param {string} route */
    getText: async (route) => (await send("GET", route)).text(),

    /** Saves a reply as a file. A plain link could not name the tenant. @param {string} route @param {string} name @param {Options} [options] */
    async download(route, name, options) {
      const content = await (await send("GET", route, options)).blob();
      const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  };
}
