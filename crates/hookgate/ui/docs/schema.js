// JSON Schemas as lists of fields.

import { h } from "../lib/dom.js";

/** Deep enough for every reply, and an end to a schema that contains itself. */
const MAX_DEPTH = 4;

/** Paragraphs, with `code` between backticks. @param {string | undefined} text */
export const prose = (text) =>
  text?.split("\n\n").map((paragraph) =>
    h(
      "p.muted",
      paragraph.split("`").map((piece, at) => (at % 2 ? h("code", piece) : piece)),
    ),
  );

/** Follows a `$ref`. @template {{ $ref?: string }} T @param {OpenApi.Spec} spec @param {T} value @returns {T} */
export function resolve(spec, value) {
  const steps = value.$ref?.split("/").slice(1);
  return steps
    ? { ...steps.reduce((/** @type {any} */ parent, step) => parent?.[step], spec), ...value }
    : value;
}

/** The schema with its references followed and its `allOf` merged. @param {OpenApi.Spec} spec @param {OpenApi.Schema} reference @returns {OpenApi.Schema} */
export function flatten(spec, reference) {
  const schema = resolve(spec, reference);
  const parts = (schema.allOf ?? []).map((part) => flatten(spec, part));
  return parts.reduce(
    (all, part) => ({
      ...part,
      ...all,
      properties: { ...all.properties, ...part.properties },
      required: [...(all.required ?? []), ...(part.required ?? [])],
    }),
    schema,
  );
}

/** @param {OpenApi.Spec} spec @param {OpenApi.Schema} reference @returns {string} */
function typeName(spec, reference) {
  const schema = flatten(spec, reference);
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices) return choices.map((choice) => typeName(spec, choice)).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const name = (/** @type {string} */ type) => {
    if (type === "array") return `array of ${typeName(spec, schema.items ?? {})}`;
    return type === "string" ? (schema.format ?? type) : type;
  };
  return [schema.type ?? "any"].flat().map(name).join(" | ");
}

/** @param {OpenApi.Spec} spec @param {{ name: string, schema: OpenApi.Schema, note?: string | false, description?: string }} field @param {number} depth */
export function fieldView(spec, { name, schema, note, description }, depth = 0) {
  const flat = flatten(spec, schema);
  const nested = depth < MAX_DEPTH ? fieldViews(spec, flat, depth + 1) : [];
  const fallback = flat.default != null && `default ${JSON.stringify(flat.default)}`;
  return h(
    "li",
    h(
      "div",
      h("code.name", name),
      h("span.hint", [typeName(spec, flat), note, fallback].filter(Boolean).join(" · ")),
    ),
    h("div", prose(description ?? flat.description)),
    nested.length > 0 && h("details", h("summary", "Fields"), h("ul.schema", nested)),
  );
}

/** The fields of an object, of an array's items, or of each alternative. @param {OpenApi.Spec} spec @param {OpenApi.Schema} reference @param {number} depth @returns {HTMLElement[]} */
export function fieldViews(spec, reference, depth = 0) {
  const { properties = {}, required, items, oneOf, anyOf } = flatten(spec, reference);
  const inner = items ? [items] : (oneOf ?? anyOf ?? []);
  return [
    ...Object.entries(properties).map(([name, schema]) =>
      fieldView(spec, { name, schema, note: required?.includes(name) && "required" }, depth),
    ),
    ...inner.flatMap((schema) => fieldViews(spec, schema, depth)),
  ];
}

/** A value with the schema's required fields, and those that have an example. @param {OpenApi.Spec} spec @param {OpenApi.Schema} reference @returns {unknown} */
export function sample(spec, reference) {
  const schema = flatten(spec, reference);
  const given = schema.examples?.[0] ?? schema.example ?? schema.enum?.[0];
  if (given !== undefined) return given;
  if (schema.items) return [sample(spec, schema.items)];
  const type = [schema.type].flat()[0];
  if (type === "string") return "…";
  if (type === "integer" || type === "number") return 1;
  if (type === "boolean") return true;
  const fields = Object.entries(schema.properties ?? {}).filter(
    ([name, { example, examples }]) => schema.required?.includes(name) || example || examples,
  );
  return Object.fromEntries(fields.map(([name, field]) => [name, sample(spec, field)]));
}
