// Sending an example to one endpoint, and showing what its receiver answered.

import { attemptView } from "../components/attempt.js";
import { ask, inform } from "../components/dialog.js";
import { jsonField, selectField, textField } from "../components/fields.js";
import { withSuggestions } from "../components/suggestions.js";
import { path } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { endpointName } from "../lib/format.js";
import { indentedText } from "../lib/json.js";
import { filtered } from "../lib/paging.js";
import { catalogueOf, readType, subscribes } from "./catalogue.js";
import { findEndpoints } from "./finders.js";

/** @import { Field } from "../components/fields.js" */

const ABOUT = "It is signed like any other webhook, and is not retried. Your receiver may act on it.";

/**
 * Returns a function that fills a field with a type's example, unless someone has typed in it.
 * @param {Visit} visit @param {Field} field
 */
export function offeringExamples(visit, field) {
  const control = /** @type {HTMLTextAreaElement} */ (field.control);
  let [offered, wanted] = [control.value, ""];
  return async (/** @type {string} */ name) => {
    wanted = name;
    const example = name && (await readType(visit, name).catch(() => null))?.exampleText;
    if (wanted !== name || control.value !== offered) return;
    control.value = offered = indentedText(example || "{}");
  };
}

/** @param {Visit} visit @param {string} id @param {{ event_type?: string, data?: unknown }} body */
async function send(visit, id, body) {
  const attempt = await visit.api.post(path`/endpoints/${id}/test`, { body });
  inform(visit, { title: "Test result" }, attemptView(attempt, body.event_type ?? "Sample event"));
}

/** Asks which type to send, if the catalogue has any that the endpoint gets. @param {Visit} visit @param {Endpoint} endpoint */
export async function sendTest(visit, endpoint) {
  const all = endpoint.source_id ? [] : await catalogueOf(visit);
  const names = all.map(({ name }) => name).filter((name) => subscribes(endpoint, name));
  if (!names.length) return send(visit, endpoint.id, {});
  const choices = { ...Object.fromEntries(names.map((name) => [name, name])), "": "A plain test event" };
  const type = selectField("event_type", "Event type", choices, names[0]);
  const data = jsonField("data", "Data", {});
  const useExample = offeringExamples(visit, data);
  /** The data on screen must be that of the chosen type before it is sent. */
  let filled = useExample(names[0]);
  type.control.onchange = () => (filled = useExample(type.read() ?? ""));
  await filled;
  ask(visit, {
    title: "Send a test",
    about: ABOUT,
    fields: [type, data],
    verb: "Send",
    submit: ({ event_type }) =>
      filled.then(() => send(visit, endpoint.id, { event_type, data: data.read() })),
  });
}

/** Asks which endpoint to send a type's example to. @param {Visit} visit @param {string} name */
export async function sendExample(visit, name) {
  /** @type {Page<Endpoint>} */
  const { items, next } = await filtered(
    visit.api.list("/endpoints", { active: true, limit: 100 }),
    ({ kind }) => kind === "http",
  );
  if (!items.length) throw new Error("There is no active endpoint with a URL to send it to. Add one first.");
  const labels = items.map((endpoint) => [endpoint.id, endpointName(endpoint)]);
  const target = next
    ? textField("endpoint", "Endpoint", "", { required: true })
    : selectField("endpoint", "Endpoint", Object.fromEntries(labels));
  const { control } = target;
  if (control instanceof HTMLInputElement)
    withSuggestions(control, findEndpoints(visit), (id) => (control.value = id));
  const data = jsonField("data", "Data", {});
  await offeringExamples(visit, data)(name);
  ask(visit, {
    title: `Send an example of ${name}`,
    about: ABOUT,
    fields: [target, data],
    verb: "Send",
    submit: ({ endpoint, data }) =>
      send(visit, endpoint, { event_type: name, data }).catch((error) => {
        throw error.status === 404
          ? new Problem({ field: "endpoint", detail: "No endpoint has that id." })
          : error;
      }),
  });
}
