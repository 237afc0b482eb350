// An endpoint's format: in words, and as fields.

import { jsonField, onlyWhen, selectField } from "../components/fields.js";
import { indented } from "../lib/json.js";

/** @type {Record<string, string>} */
export const FORMATS = { standard: "Standard Webhooks", svix: "Svix", nextpdf: "NextPDF", custom: "Custom" };

/** Schemes that a receiver may already verify. @type {Record<string, Partial<Scheme>>} */
const PRESETS = {
  Stripe: {
    header: "Stripe-Signature",
    separator: ",",
    prefix: "v1=",
    signed_string: "{timestamp}.{body}",
    timestamp: "signature:t=",
  },
  GitHub: {
    header: "X-Hub-Signature-256",
    prefix: "sha256=",
    id: "header:X-GitHub-Delivery",
    event_type: "header:X-GitHub-Event",
  },
  Shopify: {
    header: "X-Shopify-Hmac-Sha256",
    encoding: "base64",
    id: "header:X-Shopify-Webhook-Id",
    event_type: "header:X-Shopify-Topic",
  },
};

export const ENVELOPES = { true: "The data in an envelope", false: "The data alone" };

/** Whether a request lists a signature for each live secret. @param {Endpoint} endpoint */
export const listsSignatures = ({ format, custom }) =>
  format === "custom" ? Boolean(custom?.separator) : format !== "nextpdf";

/** @param {Partial<Endpoint>} endpoint @returns {import("../components/fields.js").Field[]} */
export function formatFields({ id, format, custom, envelope, source_id }) {
  const choice = selectField(
    "format",
    "Signature format",
    { "": "The server’s default", ...FORMATS },
    format,
    {
      hint: id && "Another format changes the headers and the body, so change the receiver too.",
    },
  );
  const isCustom = (/** @type {string} */ chosen) => chosen === "custom";
  const presets = Object.fromEntries(Object.keys(PRESETS).map((name) => [name, `${name}’s scheme`]));
  const preset = onlyWhen(
    choice,
    isCustom,
    selectField("preset", "Start from", { "": "Your own", ...presets }),
  );
  const scheme = jsonField("custom", "Scheme", custom, {
    placeholder: '{"header": "X-Signature", "prefix": "sha256="}',
    hint: "“header” carries the signature. “signed_string” is text with {body}, {timestamp} and {id}. “timestamp”, “id” and “event_type” say where those go, such as header:X-Time.",
  });
  const body = selectField(
    "envelope",
    "Body",
    { "": "The format’s default", ...ENVELOPES },
    `${envelope ?? ""}`,
    {
      hint: "An envelope adds the event’s type and time.",
    },
  );
  choice.control.onchange = () => Object.assign(body.control, { value: "" });
  preset.control.onchange = () => {
    if (!preset.read()) return;
    Object.assign(scheme.control, { value: indented(PRESETS[preset.read()]) });
    // None of these senders wraps its data.
    Object.assign(body.control, { value: "false" });
  };
  return [
    choice,
    { ...preset, read: () => null },
    onlyWhen(choice, isCustom, scheme),
    // A forwarded event goes as it came.
    ...(source_id ? [] : [{ ...body, read: () => body.read() && body.read() === "true" }]),
  ];
}
