// Writing an endpoint's transformation, beside what it makes of a real message.

import { button, outlastingDoublePress } from "../components/button.js";
import { body, headerLines } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { selectField, variablesField } from "../components/fields.js";
import { heading, notice, section } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { messageOf, Problem } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { dateTime, endpointName } from "../lib/format.js";
import { RECIPES } from "../snippets/transforms.js";
import { catalogueOf, subscribes } from "./catalogue.js";

const TYPING_PAUSE_MS = 400;
const SAMPLES = 10;

/** @typedef {{ label: string, sample: Partial<Schemas["TransformTest"]> }} Sample */

/** What the endpoint got, or else what its tenant published, and then the catalogue's examples. @param {Visit} visit @param {Endpoint} endpoint @returns {Promise<Sample[]>} */
async function samplesFor(visit, endpoint) {
  /** @param {string} route @param {string} field @param {Query} [query] @returns {Promise<Sample[]>} */
  const past = async (route, field, query) =>
    (await visit.api.list(route, { ...query, limit: SAMPLES })).items.map(
      ({ id, event_type, created_at }) => ({
        label: `${event_type ?? "Event"}, ${dateTime(created_at)}`,
        sample: { [field]: id },
      }),
    );
  const delivered = await past("/deliveries", "delivery_id", { endpoint_id: endpoint.id });
  const published =
    delivered.length || visit.isPortal || endpoint.source_id ? [] : await past("/messages", "message_id");
  const examples = (endpoint.source_id ? [] : await catalogueOf(visit))
    .filter(({ name, example }) => example != null && subscribes(endpoint, name))
    .map(({ name, example }) => ({
      label: `The example of ${name}`,
      sample: { event_type: name, payload: example },
    }));
  return [...delivered, ...published, ...examples, { label: "An empty test event", sample: {} }];
}

/** @param {Visit} visit */
export async function transformEditor(visit) {
  const route = path`/endpoints/${visit.id}`;
  /** @type {Endpoint} */
  const endpoint = await visit.api.get(route);
  if (!visit.can.write || !visit.caller.transforms || endpoint.kind !== "http")
    throw new Problem({ status: 404, detail: "This endpoint’s transformation cannot be edited here." });
  const samples = await samplesFor(visit, endpoint);
  const choice = selectField(
    "sample",
    "Try it on",
    Object.fromEntries(samples.map(({ label }, at) => [at, label])),
  );
  // The draft stays with this entry of the history, so that Back or a reload does not lose it.
  const text = history.state?.draft ?? endpoint.transform ?? RECIPES.Blank;
  const script = h(
    "textarea.script",
    { "aria-label": "Script", spellcheck: "false", autocapitalize: "off", wrap: "off" },
    text,
  );
  const variables = variablesField("transform_variables", "Variables", endpoint.transform_variables, {
    placeholder: "TOKEN=…",
    hint: "One on each line. The script reads them as webhook.env.TOKEN. [hidden] keeps a stored value.",
  });
  const draft = () => ({ transform: script.value, transform_variables: variables.read() ?? {} });
  const result = h("div.stack", { "aria-live": "polite" });
  let turn = 0;

  async function preview(pauseMs = 0) {
    const mine = ++turn;
    await new Promise((done) => setTimeout(done, pauseMs));
    if (mine !== turn || visit.signal.aborted) return;
    history.replaceState({ ...history.state, draft: script.value }, "");
    const run = async () => {
      const test = { ...samples[choice.read()].sample, ...draft(), endpoint_id: endpoint.id };
      return requestView(await visit.api.post("/transforms/test", { body: test }));
    };
    const shown = await run().catch((error) => notice("bad", "The script did not run", withoutField(error)));
    if (mine === turn) show(result, shown);
  }

  /** @param {Partial<Schemas["EndpointInput"]>} change */
  async function save(change) {
    await visit.api.patch(route, { body: change });
    toast(change.transform ? "Transformation saved" : "Transformation removed");
  }

  /** @param {string} name */
  function useRecipe(name) {
    const replace = async () => ((script.value = RECIPES[name]), preview());
    if (Object.values(RECIPES).includes(script.value)) return replace();
    ask(visit, {
      title: `Replace the script with the recipe for ${name}?`,
      verb: "Replace",
      submit: replace,
    });
  }

  const leave = () => visit.go(visit.route);
  const remove = () =>
    ask(visit, {
      title: "Remove the transformation?",
      about: "The endpoint gets its webhooks unchanged again.",
      verb: "Remove",
      danger: true,
      submit: () => save({ transform: null }).then(leave),
    });
  const saveScript = async () =>
    outlastingDoublePress(save(draft())).then(leave, (error) => {
      throw new Error(`It was not saved: ${withoutField(error)}`);
    });
  const recipes = Object.keys(RECIPES).map((name) => button(name, () => useRecipe(name), "small"));
  script.oninput = variables.control.oninput = () => preview(TYPING_PAUSE_MS);
  choice.control.onchange = () => preview();
  await preview();
  return [
    heading("Transformation", {
      back: [endpointName(endpoint), visit.href(visit.route)],
      about:
        "What the script returns is signed and sent. It has no network, and if it throws, the delivery becomes a dead letter.",
      actions: [endpoint.transform && button("Remove", remove), button("Save", saveScript, "primary")],
    }),
    h(
      "div.columns",
      section("JavaScript", h("div.stack", script, variables.element), [h("span.hint", "Start from"), recipes]),
      section("Preview", [choice.element, result, h("p.hint", "A preview sends nothing.")]),
    ),
  ];
}

/** @param {unknown} error */
const withoutField = (error) => messageOf(error).replace(/^transform: /, "");

/** @param {Schemas["Transformed"]} request */
const requestView = (request) =>
  request.cancel
    ? notice("info", "Nothing would be sent", "The script cancels this one.")
    : [headerLines(request.headers, `${request.method} ${request.url}`), body(request.body)];
