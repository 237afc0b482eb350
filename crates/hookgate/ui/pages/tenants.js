import { button } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { listField, metadataField, numberField, textField } from "../components/fields.js";
import { emptyList, filterBar, textFilter } from "../components/filters.js";
import { ago, link, metadataLabel } from "../components/labels.js";
import { heading } from "../components/layout.js";
import { listTable } from "../components/table.js";
import { path } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** @type {import("../components/table.js").Columns<Tenant>} */
export const tenantColumns = {
  Tenant: ({ id, uid }, visit) => [
    link(visit, id, "/overview", { tenant: id }),
    uid && uid !== id && h("small", `uid ${uid}`),
  ],
  Name: ({ name }) => name,
  Metadata: ({ metadata }) => metadataLabel(metadata),
  "Private ranges": ({ egress_allow }) => egress_allow.join(", ") || h("span.muted", "None"),
  History: ({ id }, visit) => link(visit, "Audit log", "/audit", { tenant: id }),
  Created: ({ created_at }) => ago(created_at),
  "": (tenant, visit) => [
    visit.can.administer && tenant.id !== "default" && button("Delete", () => erase(visit, tenant), "small"),
    " ",
    visit.can.editTenants && button("Edit", () => edit(visit, tenant), "small"),
  ],
};

/** @param {Visit} visit */
export async function tenantsPage(visit) {
  const filters = { q: visit.query.q };
  return [
    heading("Tenants", {
      about: "Each has its own endpoints, sources and keys, and sees no other’s.",
      actions: visit.can.editTenants && button("New tenant", () => create(visit), "primary"),
    }),
    filterBar(visit, textFilter(visit, "q", "Id or name")),
    await listTable(visit, "/tenants", filters, tenantColumns, emptyList(visit, filters, null)),
  ];
}

/** @param {Visit} visit @param {Partial<Tenant>} tenant */
function fieldsOf(visit, { name, egress_allow, rate_limit, metadata }) {
  const ranges = listField("egress_allow", "Private ranges it may reach", egress_allow, {
    placeholder: "10.20.0.0/16",
    hint: "Without any, its endpoints must be on the public internet.",
  });
  return [
    textField("name", "Name", name),
    ...(visit.can.administer ? [ranges] : []),
    numberField("rate_limit", "Requests a second", rate_limit, {
      placeholder: "No limit",
      hint: "For each of its endpoints that has no limit of its own.",
    }),
    metadataField(metadata),
  ];
}

/** @param {Visit} visit */
function create(visit) {
  const fields = [textField("id", "Id", "", { required: true, placeholder: "acme" }), ...fieldsOf(visit, {})];
  ask(visit, {
    title: "New tenant",
    tenant: null,
    fields,
    verb: "Create tenant",
    submit: (body) => visit.api.post("/tenants", { body }).then(visit.refresh),
  });
}

/** @param {Visit} visit @param {Tenant} tenant */
function edit(visit, tenant) {
  ask(visit, {
    title: `Edit ${tenant.id}`,
    tenant: null,
    fields: fieldsOf(visit, tenant),
    editing: true,
    verb: "Save",
    submit: (body) => visit.api.patch(path`/tenants/${tenant.id}`, { body }).then(visit.refresh),
  });
}

/** @param {Visit} visit @param {Tenant} tenant */
function erase(visit, { id }) {
  ask(visit, {
    title: `Delete ${id}?`,
    tenant: null,
    about: "All of its endpoints, sources, keys, messages and history are erased for good.",
    fields: [textField("id", "Type its id to confirm", "", { required: true })],
    verb: "Delete tenant",
    danger: true,
    async submit(typed, progress) {
      if (typed.id !== id) throw new Problem({ field: "id", detail: `That is not “${id}”.` });
      // The page's own tenant may be the one that goes.
      const options = { tenant: "default" };
      await visit.api.runTask(
        "DELETE",
        path`/tenants/${id}`,
        options,
        progress("messages and events erased"),
      );
      visit.go("/tenants", visit.tenant === id ? { tenant: "default" } : {});
    },
  });
}
