import { button, outlastingDoublePress } from "../components/button.js";
import { code } from "../components/code.js";
import { moment } from "../components/labels.js";
import { card, empty, heading, linkButton, section } from "../components/layout.js";
import { h, show } from "../lib/dom.js";

const ABOUT =
  "With a link, a tenant’s customer manages their endpoints and replays their deliveries for an hour. They see no keys, sources or other tenants.";
const FRAME =
  '<iframe src="THE_LINK" title="Webhooks" width="100%" height="800" allow="clipboard-write"></iframe>';

/** @param {Visit} visit */
export function portalLinksPage(visit) {
  const result = h("div.stack", firstStep());

  function firstStep() {
    if (visit.acrossTenants) return empty("tenant", "Choose a tenant first", ABOUT);
    if (visit.tenant !== "default")
      return empty(
        "portal",
        "Let customers help themselves",
        ABOUT,
        button("Create a link", create, "primary"),
      );
    return empty(
      "tenant",
      "The tenant “default” has no portal",
      "It holds your own webhooks, which a customer must not see. Give each customer a tenant, and make their links there.",
      visit.can.administer && linkButton(visit, "Go to tenants", "/tenants"),
    );
  }

  async function create() {
    /** @type {{ url: string, expires_at: string }} */
    const { url, expires_at } = await outlastingDoublePress(visit.api.post("/portal-links", { body: {} }));
    const open = h("a.button", { href: url, target: "_blank", rel: "noopener" }, "Open the portal");
    show(
      result,
      section(
        `Your link for ${visit.tenant}`,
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
          "div.stack",
          h(
            "p.muted",
            "Have your server call ",
            h("code", "POST /portal-links"),
            " for each visit, and put the URL in an iframe. Name your product’s origin with ",
            h("code", "--portal-frame-origin"),
            ", or browsers will refuse to show it.",
          ),
          code(FRAME),
        ),
      ),
    ),
  ];
}
