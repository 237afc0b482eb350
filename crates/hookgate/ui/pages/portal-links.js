import { button } from "../components/button.js";
import { code } from "../components/code.js";
import { moment } from "../components/labels.js";
import { card, empty, heading, section } from "../components/layout.js";
import { api } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { can } from "../lib/session.js";

export function portalLinksPage() {
  const about =
    "With a link, a tenant’s customer manages their endpoints and replays their deliveries for an hour. They see no keys, sources or other tenants.";
  const result = h(
    "div.stack",
    can.create()
      ? empty("portal", "Let customers help themselves", about, button("Create a link", create, "primary"))
      : empty("tenant", "Choose a tenant first", about),
  );

  async function create() {
    /** @type {{ url: string, expires_at: string }} */
    const { url, expires_at } = await api.post("/portal-links", { body: {} });
    const open = h("a.button", { href: url, target: "_blank", rel: "noopener" }, "Open the portal");
    show(
      result,
      section(
        "Your link",
        [code(url), h("p.hint", "Anyone who has it can use it until ", moment(expires_at), ".")],
        [button("Create another", create), open],
      ),
    );
  }

  return [
    heading("Portal links", { about: "A page of their own for your customers." }),
    result,
    section(
      "Embed it in your product",
      card(
        h(
          "p.muted",
          "Have your server call ",
          h("code", "POST /portal-links"),
          " for each visit, and put the URL in an iframe. Name your product’s origin with ",
          h("code", "--portal-frame-origin"),
          ", or browsers will refuse to show it.",
        ),
      ),
    ),
  ];
}
