// The frame around the console's and the portal's pages, and the step from an address to a page.

import { messageOf, Problem } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { currentAddress, href, refresh } from "../lib/router.js";
import { can, session } from "../lib/session.js";
import { button } from "./button.js";
import { icon } from "./icon.js";
import { empty, heading, linkButton } from "./layout.js";
import { toasts } from "./toast.js";

/**
 * Takes over the document. The first route is the home page.
 * @param {{ name: string, routes: Route[], frame: (menu: HTMLElement, main: HTMLElement) => Child, onVisit?: () => void }} app
 * @returns {() => void} a function that stops it
 */
export function startShell({ name, routes, frame, onVisit }) {
  const menu = h("nav", { "aria-label": "Pages" });
  const main = h("main.stack", { tabindex: -1 });
  let visiting = new AbortController();
  /** @type {string | undefined} */
  let shownRoute;

  async function visit() {
    visiting.abort();
    const { signal } = (visiting = new AbortController());
    const { route, section, id, query } = currentAddress();
    const current = section === "/" ? routes[0].path : section;
    if (can.switchTenant()) session.tenant = query.tenant || "default";
    show(menu, menuItems(routes, current));
    onVisit?.();
    main.ariaBusy = "true";
    const page = routes.find(({ path }) => path === (id ? `${current}/:id` : current))?.page ?? missingPage;
    const content = await (async () => page({ id: decodeURIComponent(id), query, signal }))().catch(failure);
    if (signal.aborted) return;
    show(main, content);
    main.ariaBusy = null;
    document.title = `${main.querySelector("h1")?.textContent} · ${name}`;
    if (shownRoute !== undefined && route !== shownRoute) {
      scrollTo(0, 0);
      main.focus({ preventScroll: true });
    }
    shownRoute = route;
  }

  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to content");
  show(document.body, skip, frame(menu, main), toasts);
  addEventListener("hashchange", visit);
  visit();
  return () => {
    visiting.abort();
    removeEventListener("hashchange", visit);
  };
}

/** @param {Route[]} routes @param {string} current */
function menuItems(routes, current) {
  return routes.map(
    ({ path, menu }) =>
      menu && [
        menu.group && h("span.group", menu.group),
        h("a", { href: href(path), "aria-current": path === current && "page" }, icon(menu.icon), menu.label),
      ],
  );
}

/** @returns {never} */
function missingPage() {
  throw new Problem({ status: 404, detail: "There is no such page." });
}

/** @param {unknown} error */
function failure(error) {
  if (error instanceof Problem && error.status === 404) {
    return [
      heading("Not found"),
      empty("search", "Nothing is here", error.message, linkButton("Back to the start", "/", { tenant: "" })),
    ];
  }
  return [
    heading("Something went wrong"),
    empty("dead", "This page did not load", messageOf(error), button("Try again", refresh)),
  ];
}
