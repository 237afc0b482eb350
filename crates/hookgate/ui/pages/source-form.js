import { ask, revealOnce } from "../components/dialog.js";
import {
  checkField,
  jsonField,
  metadataField,
  numberField,
  onlyWhen,
  secretField,
  selectField,
  textField,
} from "../components/fields.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { offerRecovery } from "./recovery.js";
import { secretsInUse } from "./secrets.js";

/** @import { Field } from "../components/fields.js" */

const PROOFS = {
  "": "A header or a signature",
  url: "A token in the URL, for a sender that takes only a URL",
};

/** @param {Partial<Source>} source */
export const hasTokenInUrl = ({ custom }) => custom?.auth === "url";

/** The token is only in the reply that made it. @param {Visit} visit @param {Source} source */
export function revealUrl(visit, source) {
  if (!/\/receive\/[^/]+$/.test(source.url)) return;
  revealOnce(visit, {
    title: "URL to paste at the provider",
    tenant: source.tenant_id,
    secret: source.url,
    use: "Its last part is the secret, so anyone who has this URL can send events.",
    note: source.overlap_until && h("p.notice.info", secretsInUse(source, source.overlap_until)),
  });
}

/** @param {Visit} visit */
export async function createSource(visit) {
  ask(visit, {
    title: "New source",
    ...(await fieldsOf(
      visit,
      { provider: "generic" },
      { hint: "If a named provider gives its secret only once it has the URL, add it later." },
    )),
    verb: "Create source",
    async submit(body) {
      const source = await visit.api.post("/sources", { body });
      revealUrl(visit.go(path`/sources/${source.id}`), source);
    },
  });
}

/** @param {Visit} visit @param {Source} source */
export async function editSource(visit, source) {
  ask(visit, {
    title: "Edit source",
    tenant: source.tenant_id,
    ...(await fieldsOf(visit, source, {
      placeholder: "Unchanged",
      hint: "A secret that you set ends every earlier one at once.",
    })),
    editing: true,
    verb: "Save",
    async submit(body) {
      const saved = await visit.api.patch(path`/sources/${source.id}`, { body });
      revealUrl(visit, saved);
      toast("Source saved");
      if (body.secret || body.provider || body.custom) offerRecovery(visit, saved);
      visit.refresh();
    },
  });
}

/** @param {Visit} visit @param {Partial<Source>} source @param {import("../components/fields.js").Extras} aboutSecret */
async function fieldsOf(visit, source, aboutSecret) {
  /** @type {{ providers: string[] }} */
  const { providers } = await visit.api.get("/providers");
  const provider = selectField(
    "provider",
    "Provider",
    Object.fromEntries(providers.map((name) => [name, name])),
    source.provider,
  );
  const proof = selectField(
    "auth",
    "The sender proves itself with",
    PROOFS,
    hasTokenInUrl(source) ? "url" : "",
  );
  // Whether a secret is asked for depends on both choices.
  provider.control.addEventListener("change", () => proof.control.dispatchEvent(new Event("change")));
  const takesSecret = (/** @type {string} */ chosen) => provider.read() !== "custom" || chosen !== "url";
  const verifyToken = textField("verify_token", "Verify token", "", {
    hint: "Meta sends this when it checks the URL. It is never shown again.",
  });
  const chosenId = numberField("id", "Number in the URL", null, {
    placeholder: "The next one",
    hint: "To keep the URL that a sender already has. No source may ever have had it.",
  });
  return {
    fields: [
      textField("name", "Name", source.name, { required: true }),
      provider,
      onlyWhen(provider, (name) => name === "custom", schemeField(source, proof)),
      onlyWhen(proof, takesSecret, secretField("secret", "Secret", "", aboutSecret)),
      onlyWhen(provider, (name) => name === "meta", verifyToken),
    ],
    advanced: [
      numberField("tolerance_seconds", "Accepted clock difference in seconds", source.tolerance_seconds, {
        placeholder: "The provider’s default",
      }),
      textField("slug", "Slug", source.slug, {
        hint: "A name that stays the same in every environment, for “hookgate apply”.",
      }),
      metadataField(source.metadata),
      ...(visit.can.administer && !source.id ? [chosenId] : []),
    ],
  };
}

/** A custom source's settings: two choices, and the rest as JSON. @param {Partial<Source>} source @param {Field} proof @returns {Field} */
function schemeField(source, proof) {
  /** @type {Record<string, unknown>} */
  const { keep_equal_bodies, ...rest } = source.custom ?? {};
  if (hasTokenInUrl(source)) delete rest.auth;
  const scheme = jsonField("custom", "Scheme", Object.keys(rest).length ? rest : null, {
    placeholder: '{"header": "X-Signature", "prefix": "sha256=", "id": "body:id"}',
    hint: "“id” is a location, such as body:id, header:X-Id or query:id, or a list of them. “batch” locates an array of events, such as body:value. “echo” locates a handshake’s text, such as query:validationToken.",
  });
  const dropCopies = checkField(
    "keep_equal_bodies",
    "Drop a body that came before",
    keep_equal_bodies === false,
    {
      hint: "For events with no id. Leave it off if the sender can report the same thing twice, as a monitor does.",
    },
  );
  return {
    ...scheme,
    element: h("div.stack", proof.element, scheme.element, dropCopies.element),
    read: () => ({
      ...scheme.read(),
      ...(proof.read() && { auth: proof.read() }),
      ...(dropCopies.read() && { keep_equal_bodies: false }),
    }),
  };
}
