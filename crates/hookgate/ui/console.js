// The operator's console: signs in, then offers the pages that the key may use.

import { button } from "./components/button.js";
import { icon } from "./components/icon.js";
import { createShell } from "./components/shell.js";
import { topBar } from "./components/top-bar.js";
import { apiClient, messageOf, Problem } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { rightsOf } from "./lib/visit.js";
import { auditPage } from "./pages/audit.js";
import { deliveryRoutes } from "./pages/delivery-routes.js";
import { erasurePage } from "./pages/erasure.js";
import { eventPage, eventsPage } from "./pages/events.js";
import { keysPage } from "./pages/keys.js";
import { messagePage, messagesPage } from "./pages/messages.js";
import { overviewPage } from "./pages/overview.js";
import { portalLinksPage } from "./pages/portal-links.js";
import { searchPage } from "./pages/search.js";
import { brand, returnFromSingleSignOn, signInPage } from "./pages/sign-in.js";
import { sourcePage, sourcesPage } from "./pages/sources.js";
import { tailPage } from "./pages/tail.js";
import { tasksPage } from "./pages/tasks.js";
import { tenantsPage } from "./pages/tenants.js";

/** @param {ReturnType<typeof rightsOf>} can @returns {Route[]} */
const routes = (can) => [
  { path: "/overview", page: overviewPage, menu: { label: "Overview", icon: "overview" } },
  { path: "/tail", page: tailPage, menu: { label: "Live tail", icon: "tail" } },
  { path: "/tasks", page: tasksPage, menu: { label: "Tasks", icon: "task" } },
  { path: "/search", page: searchPage },
  { path: "/messages", page: messagesPage, menu: { label: "Messages", icon: "message", group: "Send" } },
  { path: "/messages/:id", page: messagePage },
  ...deliveryRoutes,
  { path: "/sources", page: sourcesPage, menu: { label: "Sources", icon: "source", group: "Receive" } },
  { path: "/sources/:id", page: sourcePage },
  { path: "/events", page: eventsPage, menu: { label: "Events", icon: "event" } },
  { path: "/events/:id", page: eventPage },
  { path: "/keys", page: keysPage, menu: { label: "Keys", icon: "key", group: "Access" } },
  ...(can.listTenants
    ? [{ path: "/tenants", page: tenantsPage, menu: { label: "Tenants", icon: "tenant" } }]
    : []),
  ...(can.manage
    ? [{ path: "/portal-links", page: portalLinksPage, menu: { label: "Portal links", icon: "portal" } }]
    : []),
  { path: "/audit", page: auditPage, menu: { label: "Audit log", icon: "audit" } },
  ...(can.manage ? [{ path: "/erasure", page: erasurePage, menu: { label: "Erasure", icon: "erase" } }] : []),
];

/** @param {Caller} caller */
function start(caller) {
  const can = rightsOf(caller);
  const bar = topBar(caller);
  const toggle = h("button.menu", { "aria-label": "Menu" }, icon("menu"));
  toggle.onclick = () => (toggle.ariaExpanded = `${toggle.ariaExpanded !== "true"}`);
  const key = can.administer ? "Admin key" : `Key with ${caller.scope} scope`;
  const role = caller.person
    ? `${caller.person.name ?? caller.person.id} (${can.administer ? "admin" : caller.scope})`
    : key;

  const shell = createShell({
    name: "Hookgate",
    session: {
      caller,
      onEnd: () =>
        end("Your sign-in has ended: it expired, you signed out elsewhere, or its key was revoked."),
    },
    routes: routes(can),
    frame(menu, main) {
      const footer = h(
        "footer",
        h("p.hint", `${role} · v${caller.version}`),
        h("a", { href: "docs" }, "API reference"),
        button("Sign out", signOut, "small"),
      );
      return [h("aside", h("header", brand(), toggle), menu, footer), h("div.content", bar.element, main)];
    },
    onDraw(visit) {
      toggle.ariaExpanded = "false";
      bar.update(visit);
    },
  });
  addEventListener("popstate", shell.open);
  returnFromSingleSignOn();
  shell.open();

  async function signOut() {
    await apiClient().delete("/ui/session");
    end();
  }

  /** @param {string} [reason] */
  function end(reason) {
    removeEventListener("popstate", shell.open);
    shell.stop();
    signInPage(start, reason);
  }
}

apiClient()
  .get("/whoami")
  .then(start, (error) => {
    const signedOut = error instanceof Problem && error.status === 401;
    signInPage(start, signedOut ? undefined : messageOf(error));
  });
