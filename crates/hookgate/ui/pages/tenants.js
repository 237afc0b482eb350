import { button } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { listField, textField } from "../components/fields.js";
import { ago, link } from "../components/labels.js";
import { heading } from "../components/layout.js";
import { pagedTable } from "../components/table.js";
import { api, path, Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, refresh } from "../lib/router.js";
import { session } from "../lib/session.js";

/** @type {import("../components/table.js").Columns<Tenant>} */
const columns = {
  Tenant: ({ id }) => link(id, "/overview", { tenant: id }),
  Name: ({ name }) => name,
  "Private ranges": ({ egress_allow }) => egress_allow.join(", ") || h("span.muted", "None"),
  Created: ({ created_at }) => ago(created_at),
  "": (tenant) => [
    tenant.id !== "default" && button("Delete", () => erase(tenant), "small"),
    " ",
    button("Edit", () => edit(tenant), "small"),
  ],
};

export async function tenantsPage() {
  return [
    heading("Tenants", {
      about: "Each has its own endpoints, sources and keys, and sees no other’s.",
      actions: button("New tenant", create, "primary"),
    }),
    await pagedTable("/tenants", {}, columns, null),
  ];
}

/** @param {Partial<Tenant>} tenant */
const fieldsOf = ({ name, egress_allow }) => [
  textField("name", "Name", name),
  listField("egress_allow", "Private ranges it may reach", egress_allow, {
    placeholder: "10.20.0.0/16",
    hint: "Without any, its endpoints must be on the public internet.",
  }),
];

function create() {
  const fields = [textField("id", "Id", "", { required: true, placeholder: "acme" }), ...fieldsOf({})];
  ask({
    title: "New tenant",
    fields,
    verb: "Create tenant",
    submit: (body) => api.post("/tenants", { body }).then(refresh),
  });
}

/** @param {Tenant} tenant */
function edit(tenant) {
  ask({
    title: `Edit ${tenant.id}`,
    fields: fieldsOf(tenant),
    editing: true,
    verb: "Save",
    submit: (body) => api.patch(path`/tenants/${tenant.id}`, { body }).then(refresh),
  });
}

/** @param {Tenant} tenant */
function erase({ id }) {
  ask({
    title: `Delete ${id}?`,
    about: "All of its endpoints, sources, keys, messages and history are erased for good.",
    fields: [textField("id", "Type its id to confirm", "", { required: true })],
    verb: "Delete tenant",
    danger: true,
    async submit(typed) {
      if (typed.id !== id) throw new Problem({ field: "id", detail: `That is not “${id}”.` });
      await api.delete(path`/tenants/${id}`);
      go("/tenants", session.tenant === id ? { tenant: "default" } : {});
    },
  });
}
