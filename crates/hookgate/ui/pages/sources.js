import { button } from "../components/button.js";
import { code } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { secretField } from "../components/fields.js";
import { ago, badge, httpStatus, link } from "../components/labels.js";
import { card, empty, heading, linkButton, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { rotateSecret } from "../components/rotate.js";
import { pagedTable, table, without } from "../components/table.js";
import { toast } from "../components/toast.js";
import { api, newest, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/router.js";
import { can } from "../lib/session.js";
import { createEndpoint } from "./endpoint-form.js";
import { endpointColumns } from "./endpoints.js";
import { eventColumns } from "./events.js";
import { createSource, editSource } from "./source-form.js";

const RECENT = 5;

/** @param {Source} source */
const sourceBadge = ({ active, has_secret }) =>
  badge(!active ? "inactive" : has_secret ? "active" : "needs a secret");

/** @type {import("../components/table.js").Columns<Source>} */
export const sourceColumns = {
  Source: ({ id, name, url }) => [link(name, path`/sources/${id}`), h("small", url)],
  State: sourceBadge,
  Provider: ({ provider }) => provider,
  Created: ({ created_at }) => ago(created_at),
};

/** @type {import("../components/table.js").Columns<Rejection>} */
const rejectionColumns = {
  Reason: ({ reason }) => h("span.wrap", reason),
  Answer: ({ http_status }) => httpStatus(http_status),
  When: ({ at }) => ago(at),
};

export async function sourcesPage() {
  const create = (/** @type {string} */ label) => can.create() && button(label, createSource, "primary");
  const none = empty(
    "source",
    "No sources yet",
    "A source gives you a URL to paste at Stripe, GitHub or any other sender.",
    create("Add the first source"),
  );
  return [
    heading("Sources", { about: "Where webhooks come from.", actions: create("New source") }),
    await pagedTable("/sources", {}, sourceColumns, none),
  ];
}

/** @param {Visit} visit */
export function sourcePage({ id, signal }) {
  const route = path`/sources/${id}`;
  async function load() {
    const [source, events, { rejections }, forwards] = await Promise.all([
      api.get(route),
      newest(`${route}/events`, { limit: RECENT }),
      api.get(`${route}/rejections`),
      newest("/endpoints", { source_id: id }),
    ]);
    return { source, events: events.items, rejections, forwards: forwards.items };
  }
  return live({ signal, everyMs: 3000, load, draw });
}

/** @param {{ source: Source, events: SourceEvent[], rejections: Rejection[], forwards: Endpoint[] }} data */
function draw({ source, events, rejections, forwards }) {
  const waiting = empty(
    "event",
    "Waiting for the first event",
    "Send a test from the provider, or a signed sample with “hookgate trigger”, and it shows up here.",
  );
  const latestFirst = rejections.toSorted((a, b) => b.at.localeCompare(a.at));
  const [refusal] = latestFirst;
  const refusedLast = refusal && refusal.at > (events[0]?.received_at ?? "");
  return [
    heading(source.name, {
      back: ["Sources", "/sources"],
      badge: sourceBadge(source),
      about: `Source ${source.id} · ${source.provider}`,
      actions: can.manage() && actions(source),
    }),
    !source.has_secret &&
      notice(
        "warn",
        "This source has no secret yet",
        "It answers 503 until you add the one that the provider gives you.",
      ),
    source.has_secret &&
      refusedLast &&
      notice("warn", ["A request was refused ", ago(refusal.at)], refusal.reason),
    section("URL to paste at the provider", code(source.url)),
    section(
      "Recent events",
      events.length ? table(without("From", eventColumns), events) : waiting,
      linkButton("All events", "/events", { source_id: source.id }),
    ),
    section(
      "Forwarded to",
      forwards.length
        ? table(endpointColumns, forwards)
        : card(h("p.muted", "Events are stored, and not sent on.")),
      can.manage() && button("Add forwarding", () => createEndpoint(source)),
    ),
    section(
      "Rejections",
      rejections.length
        ? table(rejectionColumns, latestFirst)
        : card(h("p.muted", "No request has been refused.")),
    ),
  ];
}

/** @param {Source} source */
function actions(source) {
  const route = path`/sources/${source.id}`;
  const deactivate = () =>
    ask({
      title: "Deactivate this source?",
      about: "The provider’s requests get a 403. Stored events stay.",
      verb: "Deactivate",
      danger: true,
      submit: () => api.delete(route).then(refresh),
    });
  const addSecret = () =>
    ask({
      title: "Add the secret",
      fields: [secretField("secret", "Secret", "", { required: true, hint: "As the provider shows it." })],
      verb: "Save",
      submit: (body) => api.patch(route, { body }).then(secretSaved),
    });
  function secretSaved() {
    toast("Secret saved");
    refresh();
  }
  return [
    source.active
      ? button("Deactivate", deactivate)
      : button("Activate", () => api.patch(route, { body: { active: true } }).then(refresh)),
    source.has_secret
      ? button("Rotate secret", () => rotateSecret(route, { required: true }, secretSaved))
      : button("Add secret", addSecret, "primary"),
    button("Edit", () => editSource(source)),
  ];
}
