// The console's search box and tenant switcher.

import { h } from "../lib/dom.js";
import { ALL_TENANTS, rightsOf } from "../lib/visit.js";
import { icon } from "./icon.js";
import { MAX_SUGGESTIONS, withSuggestions } from "./suggestions.js";

const ALL_LABEL = "All tenants";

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

/** A key that cannot list tenants has to type one's id. @param {Caller} caller */
function tenantSwitcher(caller) {
  const can = rightsOf(caller);
  const input = h("input", { readonly: !can.switchTenant, "aria-label": "Tenant", spellcheck: "false" });
  /** @type {Visit} */
  let visit;
  const reset = () => (input.value = visit.acrossTenants ? ALL_LABEL : visit.tenant);

  /** @type {import("./suggestions.js").Finder} */
  async function find(q) {
    const all = q ? [] : [{ value: ALL_TENANTS, label: ALL_LABEL }, { value: "default" }];
    if (!can.listTenants) return all;
    /** @type {Page<Tenant>} */
    const { items } = await visit.api.list("/tenants", { q, limit: MAX_SUGGESTIONS });
    const others = items.filter(({ id }) => q || id !== "default");
    return [...all, ...others.map(({ id, name }) => ({ value: id, note: name }))];
  }

  /** Part of an id or a name will do, if it fits only one tenant. @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const [from, text] = [visit, input.value.trim()];
    if (!text || text === ALL_LABEL) return text && switchTo(from, ALL_TENANTS);
    const found = await find(text).catch(() => []);
    switchTo(from, found.length === 1 ? found[0].value : text);
  }

  input.onfocus = () => input.select();
  input.onblur = reset;
  const control = can.switchTenant
    ? withSuggestions(input, find, (tenant) => switchTo(visit, tenant))
    : input;
  return {
    element: h("form.tenant", { onsubmit }, control, icon("tenant")),
    /** @param {Visit} next */
    update(next) {
      if (next === visit) return;
      visit = next;
      reset();
    },
  };
}

/** A list keeps its filters. An object's page gives way to its list. @param {Visit} visit @param {string} tenant */
const switchTo = (visit, tenant) =>
  visit.id ? visit.go(visit.section, { tenant }) : visit.filter({ tenant });
