import { ask } from "../components/dialog.js";
import {
  jsonField,
  numberField,
  onlyWhen,
  secretField,
  selectField,
  textField,
} from "../components/fields.js";
import { toast } from "../components/toast.js";
import { api, path } from "../lib/api.js";
import { go, refresh } from "../lib/router.js";

/** @param {Partial<Source>} source */
const fieldsOf = ({ name, custom, tolerance_seconds }) => ({
  name: textField("name", "Name", name, { required: true }),
  scheme: jsonField("custom", "Signature scheme", custom, {
    placeholder: '{"header": "X-Signature", "prefix": "sha256="}',
  }),
  tolerance: numberField("tolerance_seconds", "Accepted clock difference in seconds", tolerance_seconds, {
    placeholder: "The provider’s default",
  }),
  verifyToken: textField("verify_token", "Verify token", "", {
    hint: "Meta sends this when it checks the URL. It is never shown again.",
  }),
});

export async function createSource() {
  /** @type {{ providers: string[] }} */
  const { providers } = await api.get("/providers");
  const provider = selectField(
    "provider",
    "Provider",
    Object.fromEntries(providers.map((name) => [name, name])),
    "generic",
  );
  const { name, scheme, tolerance, verifyToken } = fieldsOf({});
  ask({
    title: "New source",
    fields: [
      name,
      provider,
      secretField("secret", "Secret", "", {
        hint: "If a named provider gives its secret only once it has the URL, add it later.",
      }),
      onlyWhen(provider, "custom", scheme),
      onlyWhen(provider, "meta", verifyToken),
    ],
    advanced: [tolerance],
    verb: "Create source",
    submit: (body) => api.post("/sources", { body }).then(({ id }) => go(path`/sources/${id}`)),
  });
}

/** @param {Source} source */
export function editSource(source) {
  const { name, scheme, tolerance, verifyToken } = fieldsOf(source);
  ask({
    title: "Edit source",
    fields: [
      name,
      tolerance,
      ...(source.provider === "custom" ? [scheme] : []),
      ...(source.provider === "meta" ? [verifyToken] : []),
    ],
    editing: true,
    verb: "Save",
    async submit(body) {
      await api.patch(path`/sources/${source.id}`, { body });
      toast("Source saved");
      refresh();
    },
  });
}
