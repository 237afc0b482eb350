// The code that an endpoint's receiver needs to check its signatures.

import { code } from "../components/code.js";
import { section } from "../components/layout.js";
import { h, show } from "../lib/dom.js";
import { javascript } from "../snippets/javascript.js";
import { php } from "../snippets/php.js";
import { planOf } from "../snippets/plan.js";
import { python } from "../snippets/python.js";

const LANGUAGES = [
  { id: "python", label: "Python", write: python },
  { id: "javascript", label: "JavaScript", write: javascript },
  { id: "php", label: "PHP", write: php },
];

/** @type {Record<string, string>} */
const LIBRARIES = {
  standard: "Any Standard Webhooks library does the same.",
  svix: "Svix’s libraries, and any for Standard Webhooks, do the same.",
};

/** @param {Visit} visit @param {Endpoint} endpoint @param {Child} actions */
export function verification(visit, endpoint, actions) {
  const plan = planOf(endpoint, visit.caller.header_prefix);
  const sample = h("div.snippet");
  function draw() {
    const chosen = LANGUAGES.find(({ id }) => id === visit.query.language) ?? LANGUAGES[0];
    const choices = LANGUAGES.map(({ id, label }) =>
      h("button", { "aria-pressed": `${id === chosen.id}`, onclick: () => choose(id) }, label),
    );
    show(
      sample,
      h("div.choices", { role: "group", "aria-label": "Language" }, choices),
      code(chosen.write(plan)),
    );
  }
  /** @param {string} language */
  function choose(language) {
    visit.remember({ language });
    draw();
  }
  draw();
  const about = [
    "Anyone can post to the URL, so refuse a request unless this function accepts it.",
    `Give it the ${plan.hash ? "signing secret" : "public key"}, and the body’s bytes before any JSON parser has seen them.`,
    endpoint.custom?.signed_string?.includes("{url}") &&
      !visit.can.write &&
      "Put the whole URL in place of the hidden one.",
    plan.hash && LIBRARIES[endpoint.format],
  ];
  const afterwards =
    "Then answer with a 2xx. A webhook can arrive twice, so make handling it again harmless.";
  return section(
    "Verify its webhooks",
    [h("p.muted", about.filter(Boolean).join(" ")), sample, h("p.hint", afterwards)],
    actions,
  );
}
