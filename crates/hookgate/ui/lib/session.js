// Who is signed in and for which tenant. Pages hide what `can` denies; the server enforces it.

export const ALL_TENANTS = "*";

export const session = {
  /** @type {Caller | null} */
  caller: null,
  /** The tenant chosen by a caller that may act for several; empty for every other caller. */
  tenant: "",
  /** A portal link's token. The console has a cookie instead, which scripts cannot read. */
  token: "",
  /** Called when the server stops accepting the caller. */
  onEnd: () => {},
};

export const isPortal = () => session.token !== "";
export const acrossTenants = () => session.tenant === ALL_TENANTS;

export const can = {
  administer: () => session.caller?.kind === "admin",
  switchTenant: () => can.administer() || session.caller?.all_tenants === true,
  write: () => can.administer() || isPortal() || session.caller?.scope === "manage",
  /** Writes that a portal link does not allow. */
  manage: () => can.write() && !isPortal(),
  /** A new object needs one tenant to belong to. */
  create: () => can.write() && !acrossTenants(),
};
