// Asking a list again and again for its newest items, without fetching large payloads again.

/** Characters of payload in one page, above which only newer items are asked for. */
const LARGE = 100_000;

/** When an item was made, by the name that its list's `since` filters on. @param {any} item */
const timeOf = (item) => Date.parse(item.failed_at ?? item.received_at ?? item.created_at);

/** No row shows the payload. Returns the size of what was dropped. @param {any} item */
function dropPayload(item) {
  const size = JSON.stringify(item.data ?? item.payload ?? "").length;
  item.data = item.payload = item.payload_base64 = undefined;
  return size;
}

/**
 * Returns a function that gives the list's first page as it is now.
 * @param {Visit} visit @param {string} route @param {Query & { limit: number }} query
 * @returns {() => Promise<Page<any>>}
 */
export function watchNewest(visit, route, query) {
  /** @type {Page<any>} */
  let known;
  let isLarge = false;
  return async () => {
    if (!isLarge) {
      known = await visit.api.list(route, query);
      isLarge = known.items.reduce((sum, item) => sum + dropPayload(item), 0) > LARGE;
      return known;
    }
    const since = new Date(timeOf(known.items[0]) + 1).toISOString();
    const { items } = await visit.api.list(route, { ...query, since });
    items.forEach(dropPayload);
    known = { ...known, items: [...items, ...known.items].slice(0, query.limit) };
    return known;
  };
}
