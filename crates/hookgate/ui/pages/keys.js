import { button } from "../components/button.js";
import { ask, revealOnce, tenantName } from "../components/dialog.js";
import { checkField, onlyWhen, selectField, textField, timeField } from "../components/fields.js";
import { ago, badge, idLabel, link } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { listTable } from "../components/table.js";
import { path } from "../lib/address.js";
import { h, show } from "../lib/dom.js";
import { ALL_TENANTS } from "../lib/visit.js";

const SCOPES = {
  publish: "Publish: only post messages",
  read: "Read: see everything, change nothing",
  support: "Support: see, test and replay, change no setting",
  manage: "Manage: everything in the tenant",
};
const ADMIN_SCOPES = { metrics: "Metrics: only /metrics, for Prometheus" };
const NO_TENANT = "Belongs to no tenant";

/** @type {import("../components/table.js").Columns<Key>} */
export const keyColumns = {
  Name: ({ id, name }) => [name || "Unnamed", h("small", idLabel(id))],
  Scope: ({ scope, all_tenants, create_tenants }) => [
    badge(scope, "info"),
    all_tenants && [" ", badge("all tenants", "warn")],
    create_tenants && [" ", badge("creates tenants", "warn")],
  ],
  "Made by": ({ made_by }) => (made_by ? made_by.name || idLabel(made_by.id) : "The admin"),
  "Last used": ({ id, last_used_at }, visit) =>
    last_used_at ? link(visit, ago(last_used_at), "/audit", { actor_id: id }) : h("span.muted", "Never"),
  Expires: ({ expires_at }) => {
    if (!expires_at) return h("span.muted", "Never");
    return Date.parse(expires_at) < Date.now() ? badge("expired", "bad") : h("span", ago(expires_at));
  },
  Created: ({ created_at }) => ago(created_at),
  "": (key, visit) => visit.can.manage && button("Revoke", () => revoke(visit, key), "small"),
};

/** @param {Visit} visit */
export async function keysPage(visit) {
  const none = empty(
    "key",
    "No keys yet",
    "Give each application its own key, with the narrowest scope that will do.",
    visit.can.create && button("Create the first key", () => createKey(visit), "primary"),
  );
  return [
    heading("Keys", {
      about: "What applications and people sign in with.",
      actions: visit.can.create && button("New key", () => createKey(visit), "primary"),
    }),
    await listTable(visit, "/keys", {}, keyColumns, none),
  ];
}

/** @param {Visit} visit */
function createKey(visit) {
  const { administer } = visit.can;
  const scope = selectField("scope", "Scope", administer ? { ...SCOPES, ...ADMIN_SCOPES } : SCOPES);
  const allTenants = onlyWhen(
    scope,
    (chosen) => administer && chosen !== "metrics",
    checkField("all_tenants", "For all tenants", false, {
      hint: "Each request names its tenant in Hookgate-Tenant.",
    }),
  );
  // It depends on both choices.
  scope.control.addEventListener("change", () => allTenants.control.dispatchEvent(new Event("change")));
  const createTenants = onlyWhen(
    allTenants,
    (isForAll) => isForAll && scope.read() === "manage",
    checkField("create_tenants", "May create tenants", false, {
      hint: "To onboard customers without the admin key. It cannot delete a tenant, or open private ranges.",
    }),
  );
  const owner = h("span", { "aria-live": "polite" });
  const nameOwner = () =>
    show(
      owner,
      scope.read() === "metrics" ? NO_TENANT : tenantName(allTenants.read() ? ALL_TENANTS : visit.tenant),
    );
  for (const { control } of [scope, allTenants]) control.addEventListener("change", nameOwner);
  nameOwner();
  ask(visit, {
    title: "New key",
    tenant: owner,
    fields: [
      textField("name", "Name", "", { placeholder: "Billing service" }),
      scope,
      allTenants,
      createTenants,
      timeField("expires_at", "Expires", null, { hint: "Never, if left empty." }),
    ],
    verb: "Create key",
    async submit(body) {
      const key = await visit.api.post("/keys", { body });
      revealOnce(visit, {
        title: "Your new key",
        tenant: ownerOf(key),
        secret: key.key,
        use: "Send it as a bearer token.",
      });
      visit.refresh();
    },
  });
}

/** @param {Key} key */
const ownerOf = ({ scope, tenant_id }) =>
  scope === "metrics" ? [NO_TENANT] : tenantName(tenant_id ?? ALL_TENANTS);

/** @param {Visit} visit @param {Key} key */
function revoke(visit, key) {
  const { id, name, scope } = key;
  const keepMade = checkField("keep_made", "Keep the keys that it made", false, {
    hint: "Leave this off if the key may have leaked, since a thief can have made them.",
  });
  const makesKeys = scope === "manage";
  ask(visit, {
    title: `Revoke ${name || "this key"}?`,
    tenant: ownerOf(key),
    about: `It stops working, ${makesKeys ? "as do the keys that it made, " : ""}and whoever signed in with it is signed out.`,
    fields: makesKeys ? [keepMade] : [],
    verb: "Revoke",
    danger: true,
    submit: ({ keep_made }) =>
      visit.api.delete(path`/keys/${id}`, { query: { keep_made: keep_made || null } }).then(visit.refresh),
  });
}
