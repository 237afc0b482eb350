// The blocks that pages are made of.

import { h } from "../lib/dom.js";
import { icon } from "./icon.js";

/** @param {string} title @param {{ about?: Child, back?: [label: string, href: string], badge?: Child, actions?: Child }} parts */
export function heading(title, { about, back, badge, actions } = {}) {
  return h(
    "header.heading",
    h(
      "div",
      back && h("a.back", { href: back[1] }, `← ${back[0]}`),
      h("div.title", h("h1", title), badge),
      about && h("p.muted", about),
    ),
    h("div.actions", actions),
  );
}

/** @param {string} title @param {Child} content @param {Child} [actions] */
export const section = (title, content, actions) =>
  h("section", { "aria-label": title }, h("header", h("h2", title), h("div.actions", actions)), content);

/** @param {...Child} content */
export const card = (...content) => h("div.card.padded", content);

/** Names and values; those without a value are left out. @param {Record<string, Child>} values */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/** What stands in for a list with nothing in it. @param {string} symbol @param {string} title @param {string} text @param {Child} [nextStep] */
export const empty = (symbol, title, text, nextStep) =>
  h("div.card.empty", icon(symbol), h("h2", title), h("p.muted", text), nextStep);

/** @param {Tone} tone @param {Child} title @param {Child} [text] */
export const notice = (tone, title, text) =>
  h(`div.notice.${tone}`, h("strong", title), text && h("p", text));

/** @param {Visit} visit @param {string} label @param {string} route @param {Query} [query] */
export const linkButton = (visit, label, route, query) =>
  h("a.button", { href: visit.href(route, query) }, label);
