// Reading the catalogue of event types.

import { path } from "../lib/address.js";
import { memberText, parseJson } from "../lib/json.js";

/** @type {WeakMap<Visit, Promise<EventType[]>>} */
const byVisit = new WeakMap();

/** The types that are not archived, by name. A visit reads them once. @param {Visit} visit */
export function catalogueOf(visit) {
  const types = byVisit.get(visit) ?? listTypes(visit, false);
  byVisit.set(visit, types);
  types.catch(() => byVisit.delete(visit));
  return types;
}

/** @param {Visit} visit @param {boolean} archived @returns {Promise<EventType[]>} */
export async function listTypes({ api }, archived) {
  const types = await api.listAll("/event-types", { include_archived: archived, order: "asc" });
  return types.filter((type) => type.archived === archived);
}

/** A type, with its example as text, which keeps every digit. @param {Visit} visit @param {string} name */
export async function readType({ api }, name) {
  const reply = await api.getText(path`/event-types/${name}`);
  /** @type {EventType} */
  const type = parseJson(reply);
  const own = type.example == null ? "" : memberText(reply, "example");
  // Svix keeps a type's examples in its schema.
  const inSchema = /** @type {any} */ (type.schema)?.examples?.[0];
  return { ...type, exampleText: own || (JSON.stringify(inSchema) ?? "") };
}

/** Whether a name or a pattern among an endpoint's `events` covers a type. @param {string} pattern @param {string} name */
export const covers = (pattern, name) =>
  pattern === name || pattern === "*" || (pattern.endsWith(".*") && name.startsWith(pattern.slice(0, -1)));

/** @param {Endpoint} endpoint @param {string} name */
export const subscribes = ({ events }, name) =>
  !events.length || events.some((pattern) => covers(pattern, name));

/** The first part of a dotted name. @param {EventType} type */
export const familyOf = ({ name }) => (name.includes(".") ? name.split(".")[0] : "");
