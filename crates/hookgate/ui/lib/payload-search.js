// Searching the payloads of a large store takes many requests, so what is found is shown as it comes.

import { onePage } from "./paging.js";

/**
 * Reads on until it has `wanted` items, or the list ends. `onFound` is called whenever `found` has grown.
 * @param {Visit} visit @param {string} route @param {string} text @param {number} wanted @param {() => void} onFound
 */
export function searchPayloads(visit, route, text, wanted, onFound) {
  /** @type {Page<any>} */
  let found = onePage([]);
  async function read() {
    let page = await visit.api.list(route, { containing: text, limit: wanted });
    for (;;) {
      const items = [...found.items, ...page.items];
      if (!page.next || items.length >= wanted) return void (found = { items, next: page.next });
      found = onePage(items);
      onFound();
      page = await page.next();
    }
  }
  return { found: async () => found, ended: read() };
}
