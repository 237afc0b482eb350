// Tables, which become cards on a phone. A row's first link is where a click on the row leads.

import { h } from "../lib/dom.js";
import { button } from "./button.js";
import { live } from "./live.js";

export const PAGE_SIZE = 50;
/** How many pages an address can ask for at once. */
const MAX_RESTORED_PAGES = 40;

/** Each column's title, and what it shows of an item. @template T @typedef {Record<string, (item: T, visit: Visit) => Child>} Columns */

/** @template {object} T @param {Visit} visit @param {Columns<T>} columns @param {T[]} items */
export function table(visit, columns, items) {
  const withTenant = visit.acrossTenants && items.some((item) => "tenant_id" in item);
  const [first, ...rest] = Object.entries(columns);
  /** @type {[string, (item: any) => Child][]} */
  const tenant = withTenant ? [["Tenant", (item) => item.tenant_id]] : [];
  const shown = [first, ...tenant, ...rest];
  const row = (/** @type {T} */ item) =>
    h(
      "tr",
      { onclick: followRow },
      shown.map(([title, cell]) => h("td", { "data-title": title }, cell(item, visit))),
    );
  const rows = h("tbody", items.map(row));
  const titles = h(
    "tr",
    shown.map(([title]) => h("th", { scope: "col", "aria-label": title ? null : "Actions" }, title)),
  );
  const element = h("div.card.table", h("table", h("thead", titles), rows));
  return Object.assign(element, { add: (/** @type {T[]} */ more) => rows.append(...more.map(row)) });
}

/** For a page on which that column would say the same in every row. @template T @param {string} title @param {Columns<T>} columns */
export const without = (title, columns) =>
  Object.fromEntries(Object.entries(columns).filter(([each]) => each !== title));

/** @param {MouseEvent & { target: Element, currentTarget: Element }} event */
function followRow({ target, currentTarget }) {
  if (target.closest("a, button") || getSelection()?.toString()) return;
  currentTarget.firstElementChild?.querySelector("a")?.click();
}

/**
 * A table with a button for its next page. The address counts the pages that are shown, under `counter`.
 * @template {object} T
 * @param {Visit} visit @param {Columns<T>} columns @param {Page<T>} page @param {string} counter
 */
export async function pagedTable(visit, columns, page, counter = "pages") {
  const element = table(visit, columns, page.items);
  const footer = h("footer", button("Show older", showOlder));
  let pages = 1;
  async function addPage() {
    if (!page.next) return;
    page = await page.next();
    pages += 1;
    element.add(page.items);
  }
  async function showOlder() {
    await addPage();
    visit.remember({ [counter]: `${pages}` });
    if (!page.next) footer.remove();
  }
  while (page.next && pages < Math.min(+visit.query[counter], MAX_RESTORED_PAGES)) await addPage();
  if (page.next) element.append(footer);
  return element;
}

/**
 * A list route as a table, newest first. An empty one watches for its first item. One with rows stays still,
 * so that no row slides under the pointer.
 * @template {object} T
 * @param {Visit} visit @param {string} route @param {Query} query @param {Columns<T>} columns @param {Child} whenEmpty
 */
export function listTable(visit, route, query, columns, whenEmpty) {
  /** @type {Child} */
  let rows = null;
  async function load() {
    const page = await visit.api.list(route, { limit: PAGE_SIZE, ...query });
    if (page.items.length || page.next) rows = await pagedTable(visit, columns, page);
    return rows !== null;
  }
  let isDrawn = false;
  /** @param {boolean} hasRows */
  function draw(hasRows) {
    isDrawn = hasRows;
    return rows ?? whenEmpty;
  }
  // A search of the payloads reads all of them, which is too much to repeat.
  return live(visit, { everyMs: 3000, load, draw, paused: () => isDrawn || Boolean(query.containing) });
}
