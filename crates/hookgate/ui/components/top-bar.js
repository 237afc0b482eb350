// The console's search box and tenant switcher.

import { path } from "../lib/address.js";
import { h, show } from "../lib/dom.js";
import { ALL_TENANTS, rightsOf } from "../lib/visit.js";
import { ask } from "./dialog.js";
import { textField } from "./fields.js";
import { icon } from "./icon.js";

const TENANTS_LISTED = 1000;
/** The choice for a tenant that the list has no room for. No tenant's id is empty. */
const ANOTHER = "";

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  const search = document.querySelector(".search input");
  if (event.key !== "/" || typing || !(search instanceof HTMLInputElement)) return;
  event.preventDefault();
  search.focus();
  search.select();
});

/** `update` points the bar at the visit that is on screen. @param {Caller} caller */
export function topBar(caller) {
  const [search, switcher] = [searchBox(), tenantSwitcher(caller)];
  return {
    element: h("header.top-bar", search.element, switcher.element),
    /** @param {Visit} visit */
    update(visit) {
      search.update(visit);
      switcher.update(visit);
    },
  };
}

function searchBox() {
  const input = h("input", {
    type: "search",
    required: true,
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    placeholder: "Search any id, event type or payload",
  });
  const element = h(
    "form.search",
    { role: "search" },
    icon("search"),
    input,
    h("kbd", { "aria-hidden": "true" }, "/"),
  );
  /** @param {Visit} visit */
  function update(visit) {
    if (visit.section === "/search") input.value = visit.query.q ?? "";
    element.onsubmit = (event) => {
      event.preventDefault();
      visit.go("/search", { q: input.value.trim() });
    };
  }
  return { element, update };
}

/** Only the admin can list tenants; an `all_tenants` key has to type one's id. @param {Caller} caller */
function tenantSwitcher(caller) {
  const can = rightsOf(caller);
  const control = can.administer ? h("select") : h("input", { readonly: !can.switchTenant });
  control.ariaLabel = "Tenant";
  /** @type {Page<Tenant>} */
  let known = { items: [], next: null };

  /** @param {Visit} visit */
  function draw(visit) {
    if (can.administer) {
      const ids = new Set([ALL_TENANTS, "default", ...known.items.map(({ id }) => id).sort(), visit.tenant]);
      const options = [...ids].map((id) =>
        h("option", { value: id }, id === ALL_TENANTS ? "All tenants" : id),
      );
      show(control, known.next && h("option", { value: ANOTHER }, "Another tenant…"), options);
    }
    control.value = visit.tenant;
  }

  /** @param {Visit} visit */
  async function update(visit) {
    control.onchange = () => {
      const tenant = control.value.trim();
      if (tenant !== ANOTHER) return switchTo(visit, tenant);
      draw(visit);
      if (can.administer) askForTenant(visit);
    };
    draw(visit);
    if (!can.administer) return;
    // The page reports a server that is away; the switcher keeps what it knew.
    known = await visit.api.list("/tenants", { limit: TENANTS_LISTED }).catch(() => known);
    if (!visit.signal.aborted) draw(visit);
  }

  return { element: h("label.tenant", icon("tenant"), control), update };
}

/** A list keeps its filters. An object's page gives way to its list. @param {Visit} visit @param {string} tenant */
const switchTo = (visit, tenant) =>
  visit.id ? visit.go(visit.section, { tenant }) : visit.filter({ tenant });

/** @param {Visit} visit */
function askForTenant(visit) {
  ask(visit, {
    title: "Switch to another tenant",
    tenant: null,
    about: "The switcher lists the newest 1,000. The Tenants page has them all.",
    fields: [textField("id", "Id", "", { required: true })],
    verb: "Switch",
    submit: ({ id }) => visit.api.get(path`/tenants/${id}`).then((tenant) => switchTo(visit, tenant.id)),
  });
}
