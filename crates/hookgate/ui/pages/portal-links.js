import { button, outlastingDoublePress } from "../components/button.js";
import { code } from "../components/code.js";
import { checkField, selectField } from "../components/fields.js";
import { moment } from "../components/labels.js";
import { card, empty, heading, linkButton, section } from "../components/layout.js";
import { h, show } from "../lib/dom.js";

const ABOUT =
  "With a link, a tenant’s customer manages their endpoints and replays their deliveries. They see no keys, sources or other tenants.";
const LIFETIMES = { 900: "15 minutes", 3600: "An hour", 86400: "A day", 604800: "A week" };
const FRAME =
  '<iframe src="THE_LINK" title="Webhooks" width="100%" height="800" allow="clipboard-write"></iframe>';

/** @param {Visit} visit */
export function portalLinksPage(visit) {
  const readOnly = checkField("read_only", "Read-only", false, {
    hint: "They can look, and change nothing.",
  });
  const lifetime = selectField("expires_in_seconds", "It works for", LIFETIMES, "3600");
  const result = h("div.stack");

  function firstStep() {
    if (visit.acrossTenants) return empty("tenant", "Choose a tenant first", ABOUT);
    if (visit.tenant !== "default")
      return card(
        h(
          "div.stack.narrow",
          h("p.muted", ABOUT),
          lifetime.element,
          readOnly.element,
          h("div", button("Create a link", create, "primary")),
        ),
      );
    return empty(
      "tenant",
      "The tenant “default” has no portal",
      "It holds your own webhooks, which a customer must not see. Give each customer a tenant, and make their links there.",
      visit.can.administer && linkButton(visit, "Go to tenants", "/tenants"),
    );
  }

  async function create() {
    const body = { read_only: readOnly.read(), expires_in_seconds: Number(lifetime.read()) };
    /** @type {Schemas["PortalLink"]} */
    const { url, expires_at } = await outlastingDoublePress(visit.api.post("/portal-links", { body }));
    const open = h("a.button", { href: url, target: "_blank", rel: "noopener" }, "Open the portal");
    show(
      result,
      section(
        `Your ${body.read_only ? "read-only " : ""}link for ${visit.tenant}`,
        [code(url), h("p.hint", "Anyone who has it can use it until ", moment(expires_at), ".")],
        open,
      ),
    );
  }

  return [
    heading("Portal links", { about: "A page of their own for your customers." }),
    firstStep(),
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
