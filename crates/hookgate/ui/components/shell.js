// The frame around the console's and the portal's pages, and the step from an address to a page.

import { messageOf, Problem } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { revealTop } from "../lib/frame.js";
import { Visit } from "../lib/visit.js";
import { button } from "./button.js";
import { icon } from "./icon.js";
import { empty, heading, linkButton } from "./layout.js";
import { toasts } from "./toast.js";

/**
 * Takes over the document. The first route is the home page. `open` starts a visit to the current address.
 * @param {{ name: string, session: Session, routes: Route[], frame: (menu: HTMLElement, main: HTMLElement) => Child,
 *   onDraw: (visit: Visit) => void }} app
 */
export function createShell({ name, session, routes, frame, onDraw }) {
  const menu = h("nav", { "aria-label": "Pages" });
  const main = h("main.stack", { tabindex: -1 });
  /** @type {Visit | undefined} */
  let current;
  /** @type {Visit | undefined} */
  let shown;
  let draws = 0;

  /** @returns {Visit} */
  function open() {
    current?.end();
    const visit = (current = new Visit(session, { open, draw: () => draw(visit) }));
    draw(visit);
    return visit;
  }

  /** @param {Visit} visit */
  async function draw(visit) {
    const turn = ++draws;
    const section = visit.section === "/" ? routes[0].path : visit.section;
    const page = routes.find(({ path }) => path === (visit.id ? `${section}/:id` : section))?.page;
    show(menu, menuItems(visit, routes, section));
    onDraw(visit);
    main.ariaBusy = "true";
    const content = await (async () => (page ?? missingPage)(visit))().catch((error) =>
      failure(visit, error),
    );
    if (visit.signal.aborted || turn !== draws) return;
    show(main, content);
    main.ariaBusy = null;
    document.title = `${main.querySelector("h1")?.textContent} · ${name}`;
    if (visit.route !== shown?.route || visit.query.view !== shown.query.view) {
      scrollTo(0, history.state?.scrollY ?? 0);
      if (shown) main.focus({ preventScroll: true });
      if (shown) revealTop();
    }
    shown = visit;
  }

  // On Back or a reload the browser restores the position before the page has loaded, when there is nowhere to scroll.
  const notePosition = () => history.replaceState({ ...history.state, scrollY }, "");
  main.addEventListener("click", notePosition, true);
  onscrollend = () => !main.ariaBusy && notePosition();

  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to content");
  show(document.body, skip, frame(menu, main), toasts);
  return { open, stop: () => current?.end() };
}

/** @param {Visit} visit @param {Route[]} routes @param {string} section */
function menuItems(visit, routes, section) {
  return routes.map(
    ({ path, menu }) =>
      menu && [
        menu.group && h("span.group", menu.group),
        h(
          "a",
          { href: visit.href(path), "aria-current": path === section && "page" },
          icon(menu.icon),
          menu.label,
        ),
      ],
  );
}

/** @returns {never} */
function missingPage() {
  throw new Problem({ status: 404, detail: "There is no such page." });
}

/** @param {Visit} visit @param {unknown} error */
function failure(visit, error) {
  if (error instanceof Problem && error.status === 404) {
    const home = linkButton(visit, "Back to the start", "/", { tenant: "" });
    return [heading("Not found"), empty("search", "Nothing is here", error.message, home)];
  }
  return [
    heading("Something went wrong"),
    empty("dead", "This page did not load", messageOf(error), button("Try again", visit.refresh)),
  ];
}
