import { unlessBusy } from "../components/button.js";
import { apiClient, messageOf, Problem } from "../lib/api.js";
import { h, show } from "../lib/dom.js";

export const brand = () =>
  h("a.brand", { href: "ui" }, h("img", { src: "ui/assets/icon.svg", alt: "" }), "Hookgate");

/** @param {(caller: Caller) => void} onSignedIn @param {string} [reason] why the last sign-in ended */
export function signInPage(onSignedIn, reason) {
  const key = h("input", { id: "key", type: "password", required: true, autocomplete: "current-password" });
  const alert = h("p.notice.bad", { role: "alert", hidden: !reason }, reason);
  const confirm = h("button.primary", "Sign in");

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    unlessBusy(confirm, signIn);
  }

  async function signIn() {
    const api = apiClient();
    try {
      await api.post("/ui/session", { body: { key: key.value.trim() } });
      onSignedIn(await api.get("/whoami"));
    } catch (error) {
      const unknown = error instanceof Problem && error.status === 401;
      Object.assign(alert, {
        hidden: false,
        textContent: unknown ? "That key is unknown or was revoked." : messageOf(error),
      });
      key.select();
    }
  }

  const hint = h("p.hint", "A new server keeps its admin key in ", h("code", "hookgate-data/admin.key"), ".");
  const form = h(
    "form.card.padded.stack",
    { onsubmit },
    h("h1", "Sign in"),
    h("div.field", h("label", { for: "key" }, "API key"), key, hint),
    alert,
    confirm,
  );
  document.title = "Sign in · Hookgate";
  show(document.body, h("main.alone.stack", brand(), form));
  key.focus();
}
