// Who changed what: the whole log, and the part of it that concerns one object.

import { ageFilter, emptyList, filterBar, pickFilter, since, textFilter } from "../components/filters.js";
import { ago, link } from "../components/labels.js";
import { empty, heading, linkButton, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { listTable, table, without } from "../components/table.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";

const RECENT = 5;
/** More changes than these are folded, as those of a creation are. */
const UNFOLDED = 3;
const LONGEST_VALUE = 200;

/** An action's first part, and the page of such an object if it has one. @type {Record<string, string>} */
const KINDS = {
  endpoint: "/endpoints",
  source: "/sources",
  event_type: "/event-types",
  delivery: "/deliveries",
  message: "/messages",
  event: "/events",
  tenant: "",
  key: "",
  portal_link: "",
  session: "",
  dead_letter: "",
  dead_letters: "",
  erasure: "",
  import: "",
};

/** @type {Record<string, string>} */
const ACTORS = {
  admin: "The admin",
  key: "A key",
  portal: "A portal link",
  person: "A person",
  system: "Hookgate",
};

/** @type {import("../components/table.js").Columns<AuditEntry>} */
const columns = {
  Action: ({ action, request_id }) => h("code", { title: request_id && `Request ${request_id}` }, action),
  Object({ action, target_id, tenant_id }, visit) {
    const page = !action.endsWith(".erased") && KINDS[action.split(".")[0]];
    return target_id && page
      ? link(visit, target_id, page + path`/${target_id}`, { tenant: tenant_id })
      : target_id;
  },
  By({ actor: { kind, id, name } }, visit) {
    const label = name || ACTORS[kind];
    return id ? link(visit, label, "/audit", { actor_id: id }) : label;
  },
  Changes: changesView,
  When: ({ at }) => ago(at),
};

/** @param {unknown} value */
function valueView(value) {
  const text = JSON.stringify(value ?? null);
  return h("code", text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text);
}

/** @param {AuditEntry} entry */
function changesView({ id, changes }) {
  const lines = Object.entries(changes).map(([field, change]) => {
    const values =
      "to" in change
        ? [change.from != null && [valueView(change.from), " → "], valueView(change.to)]
        : "changed; the value is secret";
    return h("div", h("span.muted", `${field}: `), values);
  });
  if (lines.length <= UNFOLDED) return lines.length > 0 && h("div.wrap", lines);
  return h("details.wrap", { "data-key": id }, h("summary", plural(lines.length, "field")), lines);
}

/** @param {Visit} visit */
export async function auditPage(visit) {
  const { action, target_id, actor_id } = visit.query;
  const filters = { action, target_id, actor_id, since: since(visit) };
  const findKinds = async (/** @type {string} */ text) =>
    Object.keys(KINDS).flatMap((value) => (value.includes(text) ? { value } : []));
  const none = empty("audit", "Nothing has been changed", "Every change, replay and erasure is listed here.");
  return [
    heading("Audit log", { about: "Who changed what. No entry can be edited or deleted." }),
    filterBar(
      visit,
      ageFilter(visit),
      pickFilter(visit, "action", "Action", findKinds),
      textFilter(visit, "target_id", "Object’s id"),
      textFilter(visit, "actor_id", "Key’s or person’s id"),
    ),
    await listTable(visit, "/audit", filters, columns, emptyList(visit, filters, none)),
  ];
}

/** That of the page's own object. @param {Visit} visit @param {string} kind @returns {Promise<ObjectHistory>} */
export async function loadHistory(visit, kind, tenant = visit.tenant) {
  if (visit.isPortal) return null;
  const filters = { action: kind, target_id: visit.id };
  const { entries } = await visit.api.get("/audit", {
    query: { ...filters, order: "desc", limit: RECENT },
    tenant,
  });
  return { entries, filters: { ...filters, tenant } };
}

/** @param {Visit} visit @param {ObjectHistory} history */
export const historySection = (visit, history) =>
  history?.entries.length
    ? section(
        "History",
        table(visit, without("Object", columns), history.entries),
        linkButton(visit, "All changes", "/audit", history.filters),
      )
    : null;

/** @param {Visit} visit @param {string} kind */
export const liveHistory = (visit, kind) =>
  live(visit, {
    everyMs: 5000,
    load: () => loadHistory(visit, kind),
    draw: (history) => historySection(visit, history),
  });
