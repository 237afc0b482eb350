// One route of the reference, folded until it is opened.

import { code } from "../components/code.js";
import { badge } from "../components/labels.js";
import { h } from "../lib/dom.js";
import { fieldView, fieldViews, prose, resolve, sample } from "./schema.js";

/** @type {Record<string, Tone>} */
const TONES = { get: "info", post: "good", patch: "warn", put: "warn", delete: "bad" };

/** @param {OpenApi.Body | undefined} body */
const schemaOf = (body) => Object.values(body?.content ?? {})[0]?.schema;

/** @param {OpenApi.Spec} spec @param {string} method @param {string} route @param {OpenApi.Operation} operation */
export function operationView(spec, method, route, operation) {
  const summary = h(
    "summary",
    badge(method.toUpperCase(), TONES[method]),
    " ",
    h("code", route),
    " ",
    h("span.muted", operation.summary?.replaceAll("`", "")),
  );
  const element = h("details.operation", { id: operation.operationId }, summary);
  element.addEventListener("toggle", () => element.append(details(spec, method, route, operation)), {
    once: true,
  });
  return element;
}

/** @param {OpenApi.Spec} spec @param {string} method @param {string} route @param {OpenApi.Operation} operation */
function details(spec, method, route, operation) {
  const request = schemaOf(operation.requestBody);
  const parameters = (operation.parameters ?? []).map((reference) => {
    const { name, in: place, required, description, schema = {} } = resolve(spec, reference);
    return fieldView(spec, {
      name,
      schema,
      description,
      note: `in ${place}${required ? " · required" : ""}`,
    });
  });
  const replies = Object.entries(operation.responses).map(([name, reference]) => {
    const reply = resolve(spec, reference);
    const schema = schemaOf(reply);
    const fields = schema ? fieldViews(spec, schema) : [];
    return h(
      "li",
      h("div", h("code.name", name)),
      h("div", prose(reply.description)),
      fields.length > 0 &&
        h("details", { open: name.startsWith("2") }, h("summary", "Fields"), h("ul.schema", fields)),
    );
  });
  const needsKey = (operation.security ?? spec.security ?? []).some((scheme) => Object.keys(scheme).length);
  const command = [
    `curl ${method === "get" ? "" : `-X ${method.toUpperCase()} `}${new URL(".", location.href)}${route.slice(1)}`,
    needsKey && `-H "Authorization: Bearer $KEY"`,
    request && `-d '${JSON.stringify(sample(spec, request))}'`,
  ];
  /** @param {string} title @param {HTMLElement[]} items */
  const list = (title, items) => items.length > 0 && h("div", h("h3", title), h("ul.schema", items));
  return h(
    "div.stack",
    prose(operation.description),
    code(command.filter(Boolean).join(" \\\n  ")),
    list("Parameters", parameters),
    request && list("Body", fieldViews(spec, request)),
    list("Replies", replies),
  );
}
