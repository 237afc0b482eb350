// The portal: one tenant's endpoints and their deliveries, for whoever holds a link.
//
// The link's token comes in the fragment, which no server or proxy logs, and goes out as a bearer key,
// because browsers withhold cookies from a framed page. It is kept in each entry of the tab's history,
// so that after Back or a reload a page still has the link that it was opened with.

import { badge } from "./components/labels.js";
import { empty } from "./components/layout.js";
import { createShell } from "./components/shell.js";
import { apiClient, messageOf, Problem } from "./lib/api.js";
import { applyBrand, brandMark } from "./lib/brand.js";
import { h, show } from "./lib/dom.js";
import { watchVisiblePart } from "./lib/frame.js";
import { deliveryRoutes } from "./pages/delivery-routes.js";

/** @typedef {{ link: PortalLink, tokens: Set<string>, caller: Caller, shell: ReturnType<typeof createShell>, visit?: Visit }} Portal */

/** The portal that is on screen. `tokens` are those of its link and its renewals. @type {Portal | undefined} */
let shown;
let arrivals = 0;

/** The portal works without it, and says by itself when the server is away. @type {Brand} */
const brand = await apiClient()
  .get("/portal/api/brand")
  .catch(() => ({ name: null, color: null, has_logo: false }));

/** Shows the portal that belongs to the current entry of the history. */
async function arrive() {
  const turn = ++arrivals;
  const given = new URLSearchParams(location.hash.slice(1)).get("token")?.trim();
  // An entry with no token of its own was made by a link on the page before it.
  const token = given ?? history.state?.token ?? shown?.link.token;
  if (given !== undefined) history.replaceState({ token }, "", "#/");
  if (!token)
    return close(
      "This link is incomplete",
      "Open the whole link that you were given, with the part after the #.",
    );
  if (given === undefined && shown?.tokens.has(token)) return shown.shell.open();
  if (!/^\w+$/.test(token)) return refuse();
  // Back or Forward has left the page, so its dialogs close now. Only a link that was given may be a renewal.
  if (given === undefined) shown?.shell.stop();
  try {
    const caller = await apiClient({ link: { token } }).get("/whoami");
    const isAlike = caller.tenant_id === shown?.caller.tenant_id && caller.scope === shown?.caller.scope;
    if (given && shown && isAlike) renew(shown, token);
    else if (turn === arrivals) start(caller, { token });
  } catch (error) {
    if (turn !== arrivals) return;
    if (error instanceof Problem && error.status === 401) refuse();
    else close("The portal did not load", messageOf(error));
  }
}

/** @param {Caller} caller @param {PortalLink} link */
function start(caller, link) {
  shown?.shell.stop();
  const shell = createShell({
    name: brand.name || "Webhooks",
    session: { caller, link, onEnd: refuse },
    routes: deliveryRoutes,
    frame(menu, main) {
      const owner = h("p.muted", caller.tenant_id, caller.scope === "read" && [" ", badge("read-only")]);
      return h("div.content", h("header.top-bar", brandMark(brand), owner, menu), main);
    },
    onDraw(visit) {
      portal.visit = visit;
      history.replaceState({ ...history.state, token: link.token }, "");
    },
  });
  /** @type {Portal} */
  const portal = (shown = { link, tokens: new Set([link.token]), caller, shell });
  shell.open();
}

/** A new link for the same tenant and rights leaves the page as it is, with its dialogs. @param {Portal} portal @param {string} token */
function renew({ link, tokens, visit }, token) {
  link.token = token;
  tokens.add(token);
  if (visit) history.replaceState({ token }, "", visit.href(visit.route, visit.query));
}

/** @param {string} title @param {string} text */
function close(title, text) {
  shown?.shell.stop();
  shown = undefined;
  show(document.body, h("main.alone.stack", h("h1", brandMark(brand)), empty("portal", title, text)));
}

const refuse = () =>
  close(
    "This link has expired or is not valid",
    "A link lasts for a limited time, and works only if it is copied whole. Get a new one where you got this one.",
  );

applyBrand(brand);
watchVisiblePart();
addEventListener("popstate", arrive);
arrive();
