import { ask, revealOnce } from "../components/dialog.js";
import {
  checkField,
  headersField,
  jsonField,
  listField,
  metadataField,
  numberField,
  onlyWhen,
  secretField,
  selectField,
  statusesField,
  textField,
} from "../components/fields.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { catalogueOf } from "./catalogue.js";
import { eventTypesField } from "./event-type-picker.js";
import { formatFields } from "./formats.js";
import { POLLED } from "./polling.js";
import { RETRY_ON, retryField } from "./retries.js";
import { secretsInUse } from "./secrets.js";

/** @import { Field } from "../components/fields.js" */
/** Marks the fields that shape a request, which a poll endpoint does not have. @typedef {(...fields: Field[]) => Field[]} ForHttp */

const SERVER_DEFAULT = { "": "The server’s default" };

/** @param {Visit} visit @param {Endpoint} endpoint */
export function revealSecret(visit, endpoint) {
  const { secret, token, tenant_id, overlap_until, public_key } = endpoint;
  if (token)
    return revealOnce(visit, {
      title: "Polling token",
      tenant: tenant_id,
      secret: token,
      use: "The worker polls with this token, which opens nothing else.",
    });
  if (!secret) return;
  revealOnce(visit, {
    title: "Signing secret",
    tenant: tenant_id,
    secret,
    use: public_key
      ? "This private key signs. The receiver needs only the public key."
      : "The receiver checks signatures with this secret, using the code on the endpoint’s page.",
    note: overlap_until && h("p.notice.info", secretsInUse(endpoint, overlap_until)),
  });
}

/** @param {Visit} visit @param {Source} [source] the source whose events it forwards */
export async function createEndpoint(visit, source) {
  const kind = selectField("kind", "Its webhooks are", { http: "Sent to a URL", poll: POLLED });
  // Each gets an element of its own to hide, since some already hide and show themselves.
  /** @type {ForHttp} */
  const forHttp = (...fields) =>
    fields.map((field) =>
      onlyWhen(kind, (chosen) => chosen === "http", { ...field, element: h("div.optional", field.element) }),
    );
  const draft = { source_id: source?.id };
  ask(visit, {
    title: source ? `Forward ${source.name}` : "New endpoint",
    tenant: source?.tenant_id,
    fields: [kind, ...(await basicFields(visit, draft, forHttp))],
    advanced: [
      textField("id", "Id", "", { placeholder: "Generated" }),
      ...forHttp(secretField("secret", "Secret", "", { placeholder: "Generated" })),
      ...advancedFields(visit, draft, forHttp),
    ],
    verb: "Create endpoint",
    async submit(values) {
      /** @type {Endpoint} */
      const endpoint = await visit.api.post("/endpoints", {
        body: { ...values, source_id: source?.id },
        tenant: source?.tenant_id,
      });
      revealSecret(visit.go(path`/endpoints/${endpoint.id}`, { tenant: endpoint.tenant_id }), endpoint);
    },
  });
}

/** @param {Visit} visit @param {Endpoint} endpoint */
export async function editEndpoint(visit, endpoint) {
  /** @type {ForHttp} */
  const forHttp = (...fields) => (endpoint.kind === "http" ? fields : []);
  const secret = secretField("secret", "Secret", "", {
    placeholder: "Unchanged",
    hint: "A secret that you set signs at once, and every earlier one ends.",
  });
  ask(visit, {
    title: "Edit endpoint",
    fields: await basicFields(visit, endpoint, forHttp),
    advanced: [...forHttp(secret), ...advancedFields(visit, endpoint, forHttp)],
    editing: true,
    verb: "Save",
    async submit(changes, progress) {
      const route = path`/endpoints/${endpoint.id}`;
      // With a new format the server would move these to its defaults, whatever the form shows.
      const shown = "format" in changes && { envelope: endpoint.envelope, retry_on: endpoint.retry_on };
      await visit.api.runTask(
        "PATCH",
        route,
        { body: { ...shown, ...changes } },
        progress("pending deliveries changed"),
      );
      toast("Endpoint saved");
      visit.refresh();
    },
  });
}

/** Warns, as it is typed, of a URL that would drop the stored credentials. @param {Partial<Endpoint>} endpoint */
function urlField({ url, has_credentials, headers = {}, transform_variables = {}, oauth2, tls }) {
  const field = textField("url", "URL", url, { required: true, placeholder: "https://example.com/webhooks" });
  const stored = [
    ...Object.keys({ ...headers, ...transform_variables }),
    has_credentials && "the URL’s password",
    oauth2 && "the OAuth2 client",
    tls && "the certificates",
  ].filter(Boolean);
  field.control.autofocus = true;
  const warning = h(
    "p.notice.warn",
    { hidden: true, "aria-live": "polite" },
    `This is another host, port or scheme, so saving drops ${stored.join(", ")}. Enter their values again to keep them.`,
  );
  const originOf = (/** @type {string} */ text) => URL.canParse(text) && new URL(text).origin;
  field.control.oninput = () =>
    (warning.hidden = !stored.length || originOf(field.read()) === originOf(url ?? ""));
  field.element.append(warning);
  return field;
}

/** @param {Visit} visit @param {Partial<Endpoint>} endpoint @param {ForHttp} forHttp */
async function basicFields(visit, endpoint, forHttp) {
  const { description, events = [], source_id } = endpoint;
  // A source's events have its provider's types, which are not in the catalogue.
  const catalogue = source_id ? [] : await catalogueOf(visit);
  return [
    ...forHttp(urlField(endpoint)),
    textField("description", "Description", description),
    eventTypesField(events, catalogue),
  ];
}

/** @param {Visit} visit @param {Partial<Endpoint>} endpoint @param {ForHttp} forHttp */
function advancedFields(visit, endpoint, forHttp) {
  const channels = listField("channels", "Channels", endpoint.channels, {
    placeholder: "All",
    hint: "With any, it gets only the messages that share one.",
  });
  const forwardQuery = checkField("forward_query", "Forward the query string", endpoint.forward_query, {
    hint: "Adds the query that an event came with to this endpoint’s URL.",
  });
  return [
    ...forHttp(...formatFields(endpoint)),
    retryField(endpoint.retry),
    ...forHttp(
      selectField("retry_on", "Retry on", { ...SERVER_DEFAULT, ...RETRY_ON }, endpoint.retry_on),
      statusesField("retry_statuses", "Also retry these 4xx statuses", endpoint.retry_statuses, {
        placeholder: "404, 408",
      }),
      numberField("timeout_seconds", "Timeout in seconds", endpoint.timeout_seconds, { placeholder: "15" }),
      numberField("max_concurrency", "Requests at once", endpoint.max_concurrency, { placeholder: "64" }),
      numberField("rate_limit", "Requests a second", endpoint.rate_limit, { placeholder: "No limit" }),
    ),
    checkField("ordered", "Deliver in order", endpoint.ordered, {
      hint: "One at a time for each ordering key.",
    }),
    ...forHttp(
      headersField("headers", "Extra headers", endpoint.headers, {
        placeholder: "Authorization: Bearer …",
        hint: "One on each line. [hidden] keeps a stored value.",
      }),
    ),
    jsonField("filter", "Filter on the data", endpoint.filter, {
      placeholder: '{"customer.plan": "team", "amount": {"$gte": 100}}',
      hint: "A key with dots is a path into the data, and a number in it is a place in a list.",
    }),
    ...(visit.isPortal
      ? []
      : [
          checkField("propagate_trace", "Pass on the trace", endpoint.propagate_trace, {
            hint: "Adds traceparent to its requests, or to what its workers take.",
          }),
        ]),
    ...(endpoint.source_id ? forHttp(forwardQuery) : [channels]),
    ...(visit.isPortal ? [] : [metadataField(endpoint.metadata)]),
  ];
}
