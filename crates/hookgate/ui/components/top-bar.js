// The console's search box and tenant switcher.

import { api } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { currentAddress, go } from "../lib/router.js";
import { ALL_TENANTS, can, session } from "../lib/session.js";
import { icon } from "./icon.js";

const search = h("input", {
  type: "search",
  required: true,
  "aria-label": "Search",
  "aria-keyshortcuts": "/",
  placeholder: "Search any id, job id or event type",
});

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || typing) return;
  event.preventDefault();
  search.focus();
  search.select();
});

export function searchBox() {
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    go("/search", { q: search.value.trim() });
  }
  return h(
    "form.search",
    { role: "search", onsubmit },
    icon("search"),
    search,
    h("kbd", { "aria-hidden": "true" }, "/"),
  );
}

/** Only the admin can list tenants; an `all_tenants` key has to type one's id. */
export function tenantSwitcher() {
  const attributes = { "aria-label": "Tenant", onchange };
  const control = can.administer()
    ? h("select", attributes)
    : h("input", attributes, { readonly: !can.switchTenant() });
  /** @type {string[]} */
  let ids = [];

  function onchange() {
    const { section, id, query } = currentAddress();
    go(section, { ...(id ? {} : query), tenant: control.value.trim() });
  }

  function draw() {
    if (can.administer()) {
      const choices = [...new Set([ALL_TENANTS, ...ids, session.tenant])];
      show(
        control,
        choices.map((id) => h("option", { value: id }, id === ALL_TENANTS ? "All tenants" : id)),
      );
    }
    control.value = session.tenant || (session.caller?.tenant_id ?? "");
  }

  async function update() {
    draw();
    if (!can.administer()) return;
    // The page reports a server that is away; the switcher keeps what it knew.
    /** @type {{ tenants: Tenant[] } | null} */
    const list = await api.get("/tenants", { query: { limit: 1000 }, tenant: ALL_TENANTS }).catch(() => null);
    if (list) ids = list.tenants.map(({ id }) => id).sort();
    draw();
  }

  return { element: h("label.tenant", icon("tenant"), control), update };
}
