// One stay on one page. A page gets all that it acts with from its visit: the tenant, an API client that is
// bound to it, and a signal that closes its dialogs. So nothing that a page started can reach another tenant.

import { parseAddress, queryString } from "./address.js";
import { apiClient } from "./api.js";

export const ALL_TENANTS = "*";

/** Pages hide what this denies; the server enforces it. @param {Caller} caller */
export function rightsOf({ kind, scope, all_tenants, create_tenants, person }) {
  const [administer, isPortal] = [kind === "admin", kind === "portal"];
  const write = administer || scope === "manage";
  return {
    administer,
    switchTenant: administer || all_tenants,
    listTenants: administer || create_tenants || Boolean(person),
    editTenants: administer || create_tenants,
    write,
    /** To test, resend, replay and recover, which changes no setting. */
    resend: write || scope === "support",
    /** Writes that a portal link does not allow. */
    manage: write && !isPortal,
    /** The catalogue belongs to all tenants. */
    editCatalogue: write && (administer || all_tenants),
  };
}

export class Visit {
  #shell;
  #leaving = new AbortController();
  /** Fires when the page is left. */
  signal = this.#leaving.signal;

  /**
   * A visit to the browser's current address.
   * @param {Session} session @param {{ open: () => Visit, draw: () => void }} shell
   */
  constructor({ caller, link, onEnd }, shell) {
    const { route, section, id, query } = parseAddress(location.hash);
    const rights = rightsOf(caller);
    this.#shell = shell;
    this.caller = caller;
    this.route = route;
    this.section = section;
    this.id = id;
    this.query = query;
    this.tenant = (rights.switchTenant ? query.tenant : caller.tenant_id) || "default";
    this.acrossTenants = this.tenant === ALL_TENANTS;
    this.isPortal = caller.kind === "portal";
    // A new object needs one tenant to belong to.
    this.can = { ...rights, create: rights.write && !this.acrossTenants };
    this.api = apiClient({ tenant: this.tenant, link, signal: this.signal, onUnauthorized: onEnd });
  }

  /** An address in this visit's tenant, unless the query names another. @param {string} route @param {Query} query */
  href(route, query = {}) {
    const tenant = query.tenant ?? this.tenant;
    const named = this.can.switchTenant && tenant !== "default";
    return `#${route}${queryString({ ...query, tenant: named ? tenant : "" })}`;
  }

  /** This page's address with other filters, which start again at the first page. @param {Query} changes */
  hrefWith(changes) {
    return this.href(this.route, { ...this.query, pages: null, ...changes });
  }

  /**
   * Opens another page and returns its visit. A slow reply must not take someone away from where they
   * have gone meanwhile, so a visit that has ended goes nowhere.
   * @param {string} route @param {Query} [query] @returns {Visit}
   */
  go(route, query) {
    if (this.signal.aborted) return this;
    const address = this.href(route, query);
    if (address !== location.hash) history.pushState(null, "", address);
    return this.#shell.open();
  }

  /** Opens this page with other filters. @param {Query} changes */
  filter(changes) {
    return this.go(this.route, { ...this.query, pages: null, ...changes });
  }

  /** Notes in the address what the page already shows. @param {Record<string, string>} changes */
  remember(changes) {
    if (this.signal.aborted) return;
    Object.assign(this.query, changes);
    history.replaceState(history.state, "", this.href(this.route, this.query));
  }

  /** Draws the page again. Its dialogs stay open. */
  refresh = () => {
    if (!this.signal.aborted) this.#shell.draw();
  };

  end() {
    this.#leaving.abort();
  }
}
