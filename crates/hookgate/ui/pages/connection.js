// What a receiver may demand besides a signature: a token, a certificate, or a body of its own.

import { button } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { checkField, pemField, secretField, textField } from "../components/fields.js";
import { moment } from "../components/labels.js";
import { linkButton, notice, section } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";

const WARNING_MS = 30 * 86_400_000;

/** @param {Visit} visit @param {Endpoint} endpoint */
export function connection(visit, endpoint) {
  const { oauth2, tls, transform } = endpoint;
  const { write } = visit.can;
  const mayTransform = write && visit.caller.transforms;
  /** @param {string} title @param {Child} state @param {Child} actions */
  const row = (title, state, actions) =>
    h(
      "div",
      { role: "group", "aria-label": title },
      h("div", h("strong", title), h("p.muted", state)),
      h("div.actions", actions),
    );
  /** @param {"oauth2" | "tls"} name @param {string} what @param {typeof editTls} edit */
  const buttons = (name, what, edit) =>
    write && [
      endpoint[name] && button("Remove", () => remove(visit, endpoint, name, what), "small"),
      button(endpoint[name] ? "Change" : "Set up", () => edit(visit, endpoint), "small"),
    ];
  const rows = [
    (transform || mayTransform) &&
      row(
        "Transformation",
        transform
          ? "A script changes each request before it is signed."
          : "For a receiver that wants its own body, such as Slack, Discord or Teams.",
        mayTransform && linkButton(visit, "Open the editor", visit.route, { view: "transform" }),
      ),
    (oauth2 || write) &&
      row(
        "OAuth2",
        oauth2
          ? [`The client ${oauth2.client_id} gets its tokens from `, h("code", oauth2.token_url), "."]
          : "For a receiver that wants a bearer token.",
        buttons("oauth2", "the OAuth2 client", editOAuth2),
      ),
    (tls || write) &&
      row(
        "Certificates",
        tls ? describeTls(tls) : "For a receiver that wants a client certificate, or has a private root.",
        buttons("tls", "the certificates", editTls),
      ),
  ];
  return rows.some(Boolean) && section("Reaching the receiver", h("div.card.rows", rows));
}

/** @param {NonNullable<Endpoint["tls"]>} tls */
const describeTls = ({ ca, expires_at }) => [
  expires_at && ["Its client certificate is valid until ", moment(expires_at), ". "],
  ca && "It trusts roots of its own.",
];

/** @param {Endpoint} endpoint */
export function expiryNotice({ tls }) {
  const left = Date.parse(tls?.expires_at ?? "") - Date.now();
  if (!tls || !(left < WARNING_MS)) return null;
  const title = left < 0 ? "The client certificate expired on " : "The client certificate expires on ";
  return notice(
    left < 0 ? "bad" : "warn",
    [title, moment(tls.expires_at)],
    "The receiver refuses an expired one, so replace it.",
  );
}

/** @param {Visit} visit @param {Endpoint} endpoint @param {Schemas["EndpointInput"] | Record<string, unknown>} body */
async function save(visit, { id }, body) {
  await visit.api.patch(path`/endpoints/${id}`, { body });
  toast("Endpoint saved");
  visit.refresh();
}

/** @param {Visit} visit @param {Endpoint} endpoint @param {string} name @param {string} what */
function remove(visit, endpoint, name, what) {
  ask(visit, {
    title: `Remove ${what}?`,
    about: "Its secret part cannot be read back, so you would have to enter it again.",
    verb: "Remove",
    danger: true,
    submit: () => save(visit, endpoint, { [name]: null }),
  });
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function editOAuth2(visit, endpoint) {
  const { oauth2 } = endpoint;
  ask(visit, {
    title: "OAuth2",
    about: "A token is fetched with the client-credentials grant, and goes with each request.",
    within: "oauth2",
    fields: [
      textField("token_url", "Token URL", oauth2?.token_url, { required: true }),
      textField("client_id", "Client id", oauth2?.client_id, { required: true }),
      secretField(
        "client_secret",
        "Client secret",
        "",
        oauth2 ? { placeholder: "Unchanged" } : { required: true },
      ),
      textField("scope", "Scope", oauth2?.scope),
    ],
    advanced: [
      textField("audience", "Audience", oauth2?.audience),
      checkField("credentials_in_body", "Send the id and secret in the form", oauth2?.credentials_in_body, {
        hint: "For a server that does not take Basic authentication.",
      }),
    ],
    verb: "Save",
    submit: (values) => save(visit, endpoint, { oauth2: values }),
  });
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function editTls(visit, endpoint) {
  const { tls } = endpoint;
  const placeholder = "-----BEGIN CERTIFICATE-----";
  ask(visit, {
    title: "Certificates",
    about: "Paste each as PEM. They count for this endpoint alone.",
    within: "tls",
    fields: [
      pemField("certificate", "Client certificate", tls?.certificate, { placeholder }),
      pemField("key", "Its private key", "", {
        placeholder: tls?.certificate ? "Unchanged" : "",
        hint: "It is never shown again.",
      }),
      pemField("ca", "Roots to trust", tls?.ca, {
        placeholder,
        hint: "Only if the receiver’s certificate is not from a public authority.",
      }),
    ],
    verb: "Save",
    submit: (values) => save(visit, endpoint, { tls: values }),
  });
}
