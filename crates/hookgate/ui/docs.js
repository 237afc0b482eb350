// The API reference, drawn from the server's own OpenAPI file.

import { empty, heading } from "./components/layout.js";
import { toasts } from "./components/toast.js";
import { operationView } from "./docs/operation.js";
import { prose } from "./docs/schema.js";
import { apiClient, messageOf } from "./lib/api.js";
import { h, show } from "./lib/dom.js";
import { brand } from "./pages/sign-in.js";

const METHODS = ["post", "get", "put", "patch", "delete"];

/** @param {OpenApi.Spec} spec */
function draw(spec) {
  /** @type {Map<string, HTMLElement[]>} */
  const groups = new Map(spec.tags?.map(({ name }) => [name, []]));
  for (const [route, item] of Object.entries(spec.paths)) {
    for (const method of METHODS.filter((method) => method in item)) {
      const tag = item[method].tags?.[0] ?? "Other";
      groups.set(tag, [...(groups.get(tag) ?? []), operationView(spec, method, route, item[method])]);
    }
  }
  const anchor = (/** @type {string} */ tag) => tag.toLowerCase().replaceAll(" ", "-");
  const sections = [...groups].map(([tag, operations]) =>
    h(
      "section",
      { id: anchor(tag) },
      h("h2", tag),
      prose(spec.tags?.find(({ name }) => name === tag)?.description),
      h("div.card", operations),
    ),
  );
  const filter = h("input", { type: "search", placeholder: "Filter routes", "aria-label": "Filter routes" });
  filter.oninput = () => narrow(sections, filter.value.trim().toLowerCase());

  const menu = h(
    "nav",
    { "aria-label": "Topics" },
    [...groups.keys()].map((tag) => h("a", { href: `#${anchor(tag)}` }, tag)),
  );
  const actions = [filter, h("a.button", { href: "openapi.json" }, "openapi.json")];
  const main = h(
    "main.stack",
    heading("API reference", { about: `Version ${spec.info.version}`, actions }),
    prose(spec.info.description),
    sections,
  );
  show(document.body, h("aside", h("header", brand()), menu), h("div.content", main), toasts);

  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  target?.scrollIntoView();
}

/** @param {HTMLElement[]} sections @param {string} text */
function narrow(sections, text) {
  for (const section of sections) {
    const operations = [...section.querySelectorAll("details.operation")];
    for (const each of operations)
      each.toggleAttribute("hidden", !each.firstChild?.textContent?.toLowerCase().includes(text));
    section.hidden = operations.every((each) => each.hasAttribute("hidden"));
  }
}

apiClient()
  .get("/openapi.json")
  .then(draw, (error) =>
    show(document.body, h("main.alone", empty("dead", "The reference did not load", messageOf(error)))),
  );
