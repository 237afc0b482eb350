import { button } from "../components/button.js";
import { ask, revealOnce } from "../components/dialog.js";
import { checkField, selectField, textField } from "../components/fields.js";
import { ago, badge, idLabel } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { pagedTable } from "../components/table.js";
import { api, path } from "../lib/api.js";
import { refresh } from "../lib/router.js";
import { can } from "../lib/session.js";

const SCOPES = {
  publish: "Publish: only post messages",
  read: "Read: see everything, change nothing",
  manage: "Manage: everything in the tenant",
};

/** @returns {import("../components/table.js").Columns<Key>} */
export const keyColumns = () => ({
  Name: ({ name }) => name || "Unnamed",
  Scope: ({ scope, all_tenants }) => [badge(scope, "info"), " ", all_tenants && badge("all tenants", "warn")],
  Id: ({ id }) => idLabel(id),
  Created: ({ created_at }) => ago(created_at),
  "": (key) => can.manage() && button("Revoke", () => revoke(key), "small"),
});

export async function keysPage() {
  const none = empty(
    "key",
    "No keys yet",
    "Give each application its own key, with the narrowest scope that will do.",
    can.create() && button("Create the first key", create, "primary"),
  );
  return [
    heading("Keys", {
      about: "What applications and people sign in with.",
      actions: can.create() && button("New key", create, "primary"),
    }),
    await pagedTable("/keys", {}, keyColumns(), none),
  ];
}

function create() {
  ask({
    title: "New key",
    fields: [
      textField("name", "Name", "", { placeholder: "Billing service" }),
      selectField("scope", "Scope", SCOPES),
      ...(can.administer()
        ? [
            checkField("all_tenants", "For all tenants", false, {
              hint: "Each request names its tenant in Hookgate-Tenant.",
            }),
          ]
        : []),
    ],
    verb: "Create key",
    async submit(body) {
      const { key } = await api.post("/keys", { body });
      revealOnce("Your new key", key, "Send it as a bearer token.");
      refresh();
    },
  });
}

/** @param {Key} key */
function revoke({ id, name }) {
  ask({
    title: `Revoke ${name || "this key"}?`,
    about: "It stops working, and whoever signed in with it is signed out.",
    verb: "Revoke",
    danger: true,
    submit: () => api.delete(path`/keys/${id}`).then(refresh),
  });
}
