import { button, changeButton } from "../components/button.js";
import { code } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { emptyList, filterBar, textFilter } from "../components/filters.js";
import { ago, badge, httpStatus, link, metadataLabel, moment } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { listTable, table, without } from "../components/table.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { watchNewest } from "../lib/newest.js";
import { historySection, loadHistory } from "./audit.js";
import { createEndpoint } from "./endpoint-form.js";
import { endpointColumns } from "./endpoints.js";
import { eventColumns } from "./events.js";
import { heldNotice } from "./recovery.js";
import { overlapNotice, rotateSecret, setSecret } from "./secrets.js";
import { createSource, editSource, hasTokenInUrl, revealUrl } from "./source-form.js";

const RECENT = 5;
const REJECTIONS_KEPT = 100;

/** @param {Source} source */
const sourceBadge = ({ active, has_secret, health }) => {
  if (!active) return badge("inactive");
  if (!has_secret) return badge("needs a secret");
  return badge(health.status === "failing" ? "failing" : "active");
};

/** @type {import("../components/table.js").Columns<Source>} */
export const sourceColumns = {
  Source: (source, visit) => [
    link(visit, source.name, path`/sources/${source.id}`),
    h("small", source.url, hasTokenInUrl(source) && "/…"),
  ],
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

/** @param {Visit} visit */
export async function sourcesPage(visit) {
  const filters = { q: visit.query.q };
  const create = (/** @type {string} */ label) =>
    visit.can.create && button(label, () => createSource(visit), "primary");
  const none = empty(
    "source",
    "No sources yet",
    "A source gives you a URL to paste at Stripe, GitHub or any other sender.",
    create("Add the first source"),
  );
  return [
    heading("Sources", { about: "Where webhooks come from.", actions: create("New source") }),
    filterBar(visit, textFilter(visit, "q", "Name")),
    await listTable(visit, "/sources", filters, sourceColumns, emptyList(visit, filters, none)),
  ];
}

/** @param {Visit} visit */
export function sourcePage(visit) {
  const { id } = visit;
  const route = path`/sources/${id}`;
  const newestEvents = watchNewest(visit, `${route}/events`, { limit: RECENT });
  async function load() {
    const [source, events, { rejections }, forwards, changes] = await Promise.all([
      visit.api.get(route),
      newestEvents(),
      visit.api.get(`${route}/rejections`),
      visit.api.listAll("/endpoints", { source_id: id }),
      loadHistory(visit, "source"),
    ]);
    return { source, events: events.items, rejections, forwards, changes };
  }
  return live(visit, { everyMs: 3000, load, draw: (data) => draw(visit, data) });
}

/** @param {Visit} visit @param {{ source: Source, events: SourceEvent[], rejections: Rejection[], forwards: Endpoint[], changes: ObjectHistory }} data */
function draw(visit, { source, events, rejections, forwards, changes }) {
  const waiting = empty(
    "event",
    "Waiting for the first event",
    "Send a test from the provider, or a signed sample with “hookgate trigger”, and it shows up here.",
  );
  const latestFirst = rejections.toSorted((a, b) => b.at.localeCompare(a.at));
  const [refusal] = latestFirst;
  const refusedLast = refusal && refusal.at > (events[0]?.received_at ?? "");
  const { failing_since, reason } = source.health;
  return [
    heading(source.name, {
      back: ["Sources", visit.href("/sources")],
      badge: sourceBadge(source),
      about: `Source ${source.id} · ${source.provider}`,
      actions: visit.can.manage && actions(visit, source),
    }),
    !source.has_secret &&
      notice(
        "warn",
        "This source has no secret yet",
        "It answers 503 until you add the one that the provider gives you.",
      ),
    source.has_secret &&
      (failing_since
        ? notice("bad", ["It began to refuse every request ", ago(failing_since)], reason)
        : refusedLast && notice("warn", ["A request was refused ", ago(refusal.at)], refusal.reason)),
    heldNotice(visit, source),
    overlapNotice(visit, source, visit.can.manage && !hasTokenInUrl(source)),
    section("URL to paste at the provider", urlToPaste(source)),
    card(settings(source)),
    section(
      "Recent events",
      events.length ? table(visit, without("From", eventColumns), events) : waiting,
      linkButton(visit, "All events", "/events", { source_id: source.id }),
    ),
    section(
      "Forwarded to",
      forwards.length
        ? table(visit, endpointColumns, forwards)
        : card(h("p.muted", "Events are stored, and not sent on.")),
      visit.can.manage && button("Add forwarding", () => createEndpoint(visit, source)),
    ),
    section(
      "Rejections",
      rejections.length
        ? table(visit, rejectionColumns, latestFirst)
        : card(h("p.muted", "No request has been refused.")),
      rejections.length >= REJECTIONS_KEPT && h("span.hint", `Only the last ${REJECTIONS_KEPT} are kept.`),
    ),
    historySection(visit, changes),
  ];
}

/** @param {Visit} visit @param {Source} source */
function actions(visit, source) {
  const route = path`/sources/${source.id}`;
  const deactivate = () =>
    ask(visit, {
      title: "Deactivate this source?",
      tenant: source.tenant_id,
      about: "The provider’s requests get a 403. Stored events stay.",
      verb: "Deactivate",
      danger: true,
      submit: () => visit.api.delete(route).then(visit.refresh),
    });
  const erase = () =>
    ask(visit, {
      title: "Delete this source?",
      tenant: source.tenant_id,
      about: "It is removed for good, with its events, its forwarding endpoints and their deliveries.",
      verb: "Delete source",
      danger: true,
      async submit(_, progress) {
        await visit.api.runTask("DELETE", route, { query: { erase: true } }, progress("events erased"));
        toast("Source deleted");
        visit.go("/sources");
      },
    });
  const addSecret = () =>
    setSecret(visit, source, { title: "Add the secret", hint: "As the provider shows it." });
  const rotate = () =>
    rotateSecret(visit, source, hasTokenInUrl(source) ? null : { required: true }, (reply) =>
      revealUrl(visit, reply),
    );
  return [
    !source.active && button("Delete", erase),
    source.active
      ? button("Deactivate", deactivate)
      : changeButton(visit, "Activate", () => visit.api.patch(route, { body: { active: true } })),
    source.has_secret ? button("Rotate secret", rotate) : button("Add secret", addSecret, "primary"),
    button("Edit", () => editSource(visit, source)),
  ];
}

/** @param {Source} source */
const urlToPaste = (source) =>
  hasTokenInUrl(source)
    ? card(
        h(
          "p.muted",
          h("code", `${source.url}/…`),
          " ends in a secret, so it was shown only once. If it is lost, rotate the secret for a new URL.",
        ),
      )
    : code(source.url);

/** @param {Source} source */
const settings = ({ provider, slug, custom, tolerance_seconds, metadata, created_at, updated_at }) =>
  facts({
    Provider: provider,
    Slug: slug && h("code", slug),
    Scheme: custom && h("code", JSON.stringify(custom, null, 1)),
    "Accepted clock difference": tolerance_seconds !== null && `${tolerance_seconds} s`,
    Metadata: metadataLabel(metadata),
    Created: moment(created_at),
    Changed: updated_at !== created_at && moment(updated_at),
  });
