// The portal: one tenant's endpoints and their deliveries, for whoever holds a link.
//
// The link's token comes in the fragment, which no server or proxy logs, and goes out as a bearer
// key, because browsers withhold cookies from a framed page.

import { empty } from "./components/layout.js";
import { startShell } from "./components/shell.js";
import { api, messageOf, Problem } from "./lib/api.js";
import { h, show } from "./lib/dom.js";
import { session } from "./lib/session.js";
import { deliveryRoutes } from "./pages/delivery-routes.js";

const STORED = "hookgate-portal-token";
const linkToken = () => new URLSearchParams(location.hash.slice(1)).get("token");

/** Moves the token out of the address, and into storage that lasts for a reload. */
function takeToken() {
  const token = linkToken();
  if (token) history.replaceState(null, "", "#/");
  try {
    if (token) sessionStorage.setItem(STORED, token);
    return sessionStorage.getItem(STORED);
  } catch {
    // A frame may be denied storage. The token then lasts as long as the page.
    return token;
  }
}

/** @param {string} title @param {string} text */
const close = (title, text) => show(document.body, h("main.alone", empty("portal", title, text)));
const expire = () =>
  close("This link has expired", "Links last an hour. Get a new one where you got this one.");

/** @param {Caller} caller */
function start(caller) {
  session.caller = caller;
  const stop = startShell({
    name: "Webhooks",
    routes: deliveryRoutes,
    frame: (menu, main) =>
      h("div.content", h("header.top-bar", menu, h("span.muted", caller.tenant_id)), main),
  });
  session.onEnd = () => {
    stop();
    expire();
  };
}

// An embedding page renews the link by changing the frame's address, which loads nothing by itself.
addEventListener("hashchange", (event) => {
  if (!linkToken()) return;
  event.stopImmediatePropagation();
  location.reload();
});

session.token = takeToken() ?? "";
if (session.token) {
  api.get("/whoami").then(start, (error) => {
    if (error instanceof Problem && error.status === 401) expire();
    else close("The portal did not load", messageOf(error));
  });
} else {
  close("This link is incomplete", "Open the whole link that you were given, with the part after the #.");
}
