import { ask, revealOnce } from "../components/dialog.js";
import {
  checkField,
  headersField,
  jsonField,
  listField,
  numberField,
  onlyWhen,
  secretField,
  selectField,
  statusesField,
  textField,
} from "../components/fields.js";
import { toast } from "../components/toast.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, refresh } from "../lib/router.js";

/** @import { Field } from "../components/fields.js" */

/** @type {Record<string, string>} */
export const POLICIES = {
  default: "5 attempts over 15 seconds",
  aggressive: "10 attempts over 17 minutes",
  patient: "25 attempts over 3 days",
};
const SERVER_DEFAULT = { "": "The server’s default" };

/** @param {Endpoint} endpoint */
export function revealSecret({ secret }) {
  if (secret) revealOnce("Signing secret", secret, "The receiver checks signatures with this secret.");
}

/** @param {Source} [source] the source whose events it forwards */
export function createEndpoint(source) {
  ask({
    title: source ? `Forward ${source.name}` : "New endpoint",
    fields: basicFields({}),
    advanced: [
      textField("id", "Id", "", { placeholder: "Generated" }),
      secretField("secret", "Secret", "", { placeholder: "Generated" }),
      ...advancedFields({}),
    ],
    verb: "Create endpoint",
    async submit(values) {
      /** @type {Endpoint} */
      const endpoint = await api.post("/endpoints", {
        body: { ...values, source_id: source?.id },
        tenant: source?.tenant_id,
      });
      go(path`/endpoints/${endpoint.id}`, { tenant: endpoint.tenant_id });
      revealSecret(endpoint);
    },
  });
}

/** @param {Endpoint} endpoint */
export function editEndpoint(endpoint) {
  ask({
    title: "Edit endpoint",
    fields: basicFields(endpoint),
    advanced: advancedFields(endpoint),
    editing: true,
    verb: "Save",
    async submit(changes) {
      await api.patch(path`/endpoints/${endpoint.id}`, { body: changes });
      toast("Endpoint saved");
      refresh();
    },
  });
}

/** @param {Partial<Endpoint>} endpoint */
function basicFields({ url, description, events, has_credentials, headers = {} }) {
  const hasSecrets = has_credentials || Object.keys(headers).length > 0;
  return [
    textField("url", "URL", url, {
      required: true,
      placeholder: "https://example.com/webhooks",
      hint: hasSecrets ? "Moving to another host clears the stored headers and password." : undefined,
    }),
    textField("description", "Description", description),
    listField("events", "Event types", events, {
      placeholder: "All",
      hint: "Names or patterns, such as invoice.paid, user.*",
    }),
  ];
}

/** @param {Partial<Endpoint>} endpoint */
function advancedFields(endpoint) {
  return [
    selectField(
      "format",
      "Signature format",
      { ...SERVER_DEFAULT, nextpdf: "NextPDF", standard: "Standard Webhooks" },
      endpoint.format,
    ),
    retryField(endpoint.retry),
    statusesField("retry_statuses", "Also retry these 4xx statuses", endpoint.retry_statuses, {
      placeholder: "404, 408",
    }),
    numberField("timeout_seconds", "Timeout in seconds", endpoint.timeout_seconds, { placeholder: "15" }),
    numberField("max_concurrency", "Requests at once", endpoint.max_concurrency, { placeholder: "64" }),
    numberField("rate_limit", "Requests a second", endpoint.rate_limit, { placeholder: "No limit" }),
    checkField("ordered", "Deliver in order", endpoint.ordered, {
      hint: "One at a time for each ordering key.",
    }),
    headersField("headers", "Extra headers", endpoint.headers, {
      placeholder: "Authorization: Bearer …",
      hint: "One on each line. [hidden] keeps a stored value.",
    }),
    jsonField("filter", "Filter on the data", endpoint.filter, { placeholder: '{"amount": {"$gte": 100}}' }),
  ];
}

/** A policy's name, or three numbers. @param {Retry | undefined} retry @returns {Field} */
function retryField(retry) {
  const own =
    typeof retry === "object" ? retry : { max_attempts: 8, base_delay_seconds: 5, max_delay_seconds: 3600 };
  const choice = selectField(
    "retry",
    "Retries",
    { ...SERVER_DEFAULT, ...POLICIES, custom: "Custom" },
    typeof retry === "object" ? "custom" : retry,
  );
  const numbers = [
    numberField("max_attempts", "Attempts", own.max_attempts),
    numberField("base_delay_seconds", "First wait (s)", own.base_delay_seconds),
    numberField("max_delay_seconds", "Longest wait (s)", own.max_delay_seconds),
  ].map((field) => onlyWhen(choice, "custom", field));
  choice.element.append(
    h(
      "div.row",
      numbers.map((field) => field.element),
    ),
  );
  const readNumbers = () => Object.fromEntries(numbers.map((field) => [field.name, field.read()]));
  return { ...choice, read: () => (choice.read() === "custom" ? readNumbers() : choice.read()) };
}
