// The fields that a JSON Schema describes, as a flat list. Schemas come from users, and may refer to
// themselves, so every walk is bounded.

const MAX_DEPTH = 6;
const MAX_VISITS = 2000;

/** @typedef {{ path: string, type: string, description: string, required: boolean }} SchemaField */

/** @param {unknown} value @returns {any[]} */
const listOf = (value) => (Array.isArray(value) ? value : []);

/** @param {any} root @returns {SchemaField[]} */
export function schemaFields(root) {
  /** @type {Map<string, SchemaField>} */
  const fields = new Map();
  let visits = 0;

  /** A schema with all those that it refers to, or offers as alternatives. @param {any} schema @param {Set<unknown>} seen @returns {any[]} */
  function parts(schema, seen) {
    if (!schema || typeof schema !== "object" || seen.has(schema) || ++visits > MAX_VISITS) return [];
    seen.add(schema);
    const steps =
      typeof schema.$ref === "string" && /^#(\/|$)/.test(schema.$ref) && schema.$ref.split("/").slice(1);
    const target =
      steps && steps.reduce((/** @type {any} */ parent, /** @type {string} */ step) => parent?.[step], root);
    const others = [target, ...[schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf)];
    return [schema, ...others.flatMap((other) => parts(other, seen))];
  }

  /** @param {any[]} all @param {string} prefix @param {any[]} ancestors @param {number} depth */
  function walk(all, prefix, ancestors, depth) {
    if (depth > MAX_DEPTH) return;
    const fresh = all.filter((part) => !ancestors.includes(part));
    const above = [...ancestors, ...fresh];
    for (const { properties, required, items } of fresh) {
      for (const [name, schema] of Object.entries(properties ?? {})) {
        const [path, inner] = [prefix ? `${prefix}.${name}` : name, parts(schema, new Set())];
        const description = inner.find((part) => typeof part.description === "string")?.description ?? "";
        fields.set(path, {
          path,
          type: typeOf(inner),
          description,
          required: listOf(required).includes(name),
        });
        walk(inner, path, above, depth + 1);
      }
      if (items) walk(parts(items, new Set()), `${prefix}[]`, above, depth + 1);
    }
  }

  walk(parts(root, new Set()), "", [], 0);
  return [...fields.values()];
}

/** @param {any[]} parts */
function typeOf(parts) {
  const names = parts.flatMap((part) => {
    const values = "const" in part ? [part.const] : listOf(part.enum);
    if (values.length) return values.map((value) => JSON.stringify(value));
    return [part.type ?? []]
      .flat()
      .map((type) => (type === "string" && part.format ? `string (${part.format})` : type));
  });
  return [...new Set(names)].join(" | ") || "any";
}
