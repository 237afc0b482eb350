// Tables, which become cards on a phone. A row's first link is where a click on the row leads.

import { h, show } from "../lib/dom.js";
import { watchNewest } from "../lib/newest.js";
import { button } from "./button.js";
import { isInUse, poll } from "./live.js";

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
  /** Each row, with the item that it shows as text. @type {Map<string, { row: HTMLElement, drawn: string }>} */
  const known = new Map();
  const cells = (/** @type {T} */ item) =>
    shown.map(([title, cell]) => h("td", { "data-title": title }, cell(item, visit)));
  /** @param {T} item */
  function row(item) {
    const element = h("tr", { onclick: followRow }, cells(item));
    known.set(keyOf(item), { row: element, drawn: fingerprintOf(item) });
    return element;
  }
  /** Brings an item's row up to date where it stands. Returns whether it has one. @param {T} item */
  function update(item) {
    const entry = known.get(keyOf(item));
    if (entry && entry.drawn !== fingerprintOf(item) && !isInUse(entry.row)) {
      show(entry.row, cells(item));
      entry.drawn = fingerprintOf(item);
    }
    return Boolean(entry);
  }
  const rows = h("tbody", items.map(row));
  const titles = h(
    "tr",
    shown.map(([title]) => h("th", { scope: "col" }, title || h("span.unseen", "Actions"))),
  );
  const element = h("div.card.table", h("table", h("thead", titles), rows));
  return Object.assign(element, { update, add: (/** @type {T[]} */ more) => rows.append(...more.map(row)) });
}

/** Ids are unique only within a tenant. @param {any} item */
export const keyOf = ({ tenant_id, id }) => `${tenant_id}/${id}`;

/** No row shows the payload, which may be large. @param {object} item */
const fingerprintOf = (item) => JSON.stringify({ ...item, data: undefined, payload: undefined });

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
 * A list route as a table, newest first, that keeps up with the server. Rows change where they stand. New
 * ones are only offered, so that no row slides under the pointer, unless the list is still empty.
 * @template {object} T
 * @param {Visit} visit @param {string} route @param {Query} query @param {Columns<T>} columns @param {Child} whenEmpty
 */
export async function listTable(visit, route, query, columns, whenEmpty) {
  const newest = watchNewest(visit, route, { ...query, limit: PAGE_SIZE });
  const content = h("div.list");
  const offer = Object.assign(button("", visit.refresh, "small"), { hidden: true });
  /** @type {Awaited<ReturnType<typeof pagedTable<T>>> | undefined} */
  let rows;
  let firstPage = "";

  async function update() {
    const page = await newest();
    const keys = page.items.map(keyOf).join();
    if (rows) {
      const firstKnown = page.items.map(rows.update).indexOf(true);
      const newer = firstKnown < 0 ? page.items.length : firstKnown;
      offer.hidden = keys === firstPage;
      offer.textContent = newer ? `Show ${newer}${newer < PAGE_SIZE ? "" : "+"} newer` : "Refresh the list";
    } else if (page.items.length) {
      [rows, firstPage] = [await pagedTable(visit, columns, page), keys];
      show(content, h("div.offer", { role: "status" }, offer), rows);
    }
  }

  show(content, whenEmpty);
  await update();
  // A search of the payloads reads all of them, which is too much to repeat.
  return [!query.containing && poll(visit, content, 3000, update), content];
}
