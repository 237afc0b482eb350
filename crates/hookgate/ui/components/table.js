// Tables, which become cards on a phone. A row's first link is where a click on the row leads.

import { newest } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { acrossTenants } from "../lib/session.js";
import { button } from "./button.js";

const PAGE_SIZE = 50;

/** Each column's title, and what it shows of an item. @template T @typedef {Record<string, (item: T) => Child>} Columns */

/** @template {object} T @param {Columns<T>} columns @param {T[]} items */
export function table(columns, items) {
  const withTenant = acrossTenants() && items.some((item) => "tenant_id" in item);
  const [first, ...rest] = Object.entries(columns);
  /** @type {[string, (item: any) => Child][]} */
  const tenant = withTenant ? [["Tenant", (item) => item.tenant_id]] : [];
  const shown = [first, ...tenant, ...rest];
  const row = (/** @type {T} */ item) =>
    h(
      "tr",
      { onclick: followRow },
      shown.map(([title, cell]) => h("td", { "data-title": title }, cell(item))),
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
 * A list route as a table, newest first, with a button for the next page.
 * @template {object} T
 * @param {string} route @param {Query} query @param {Columns<T>} columns @param {Child} whenEmpty
 */
export async function pagedTable(route, query, columns, whenEmpty) {
  let page = await newest(route, { limit: PAGE_SIZE, ...query });
  if (!page.items.length && !page.cursor) return whenEmpty;
  const element = table(columns, page.items);
  const footer = h("footer", button("Show older", showOlder));
  async function showOlder() {
    page = await newest(route, { limit: PAGE_SIZE, ...query, cursor: page.cursor });
    element.add(page.items);
    if (!page.cursor) footer.remove();
  }
  if (page.cursor) element.append(footer);
  return element;
}
