import { unlessBusy } from "../components/button.js";
import { apiClient, messageOf, Problem } from "../lib/api.js";
import { h, show } from "../lib/dom.js";

export const brand = () =>
  h("a.brand", { href: "ui" }, h("img", { src: "ui/assets/icon.svg", alt: "" }), "Hookgate");

/** Holds the address while the tab is away at the identity provider. */
const RETURN_TO = "hookgate.returnTo";

export function returnFromSingleSignOn() {
  const address = sessionStorage.getItem(RETURN_TO);
  sessionStorage.removeItem(RETURN_TO);
  if (address && !location.hash) history.replaceState(null, "", address);
}

/** It stays hidden unless the server has single sign-on. */
function singleSignOn() {
  const onclick = () => sessionStorage.setItem(RETURN_TO, location.hash);
  const element = h(
    "div.stack",
    { hidden: true },
    h("a.button", { href: "ui/sso/login", onclick }, "Use single sign-on"),
    h("p.hint.or", "or"),
  );
  // The form reports a server that is away.
  apiClient()
    .get("/ui/sso/info")
    .then(
      ({ enabled }) => (element.hidden = !enabled),
      () => {},
    );
  return element;
}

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
      const unknown = error instanceof Problem && error.status === 401 && error.code !== "key_expired";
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
    singleSignOn(),
    h("div.field", h("label", { for: "key" }, "API key"), key, hint),
    alert,
    confirm,
  );
  document.title = "Sign in · Hookgate";
  show(document.body, h("main.alone.stack", brand(), form));
  key.focus();
}
