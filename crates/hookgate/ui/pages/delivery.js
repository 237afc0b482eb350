// The answer to "where is my webhook?": what happened, what happens next, and the evidence.

import { attemptView } from "../components/attempt.js";
import { button, changeButton } from "../components/button.js";
import { body, headerLines, MAX_SHOWN } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { ago, endpointLink, idLabel, link, moment } from "../components/labels.js";
import { card, facts, heading, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { plural, withLocalTimes } from "../lib/format.js";
import { liveHistory } from "./audit.js";
import { deliveryBadge } from "./deliveries.js";

/** @type {Record<Delivery["status"], Tone>} */
const TONES = { pending: "info", succeeded: "good", dead: "bad", cancelled: "plain" };

/** @param {Visit} visit */
export async function deliveryPage(visit) {
  /** @type {DeliveryDetail | undefined} */
  let known;
  /** @returns {Promise<DeliveryDetail>} */
  async function load() {
    // The reply holds the body, so a large one is fetched again only when there is news.
    const isLarge = (known?.request?.body.length ?? 0) > MAX_SHOWN;
    if (known && isLarge && !(await hasChanged(visit, known))) return known;
    return (known = await visit.api.get(path`/deliveries/${visit.id}`));
  }
  // A finished one is watched too, since someone else may resend it.
  return Promise.all([
    live(visit, { everyMs: 1500, load, draw: (delivery) => view(visit, delivery) }),
    liveHistory(visit, "delivery"),
  ]);
}

/** @param {Visit} visit @param {Delivery} known */
async function hasChanged(visit, known) {
  const { id, endpoint_id, message_id, source_event_id } = known;
  const { items } = await visit.api.list("/deliveries", { endpoint_id, message_id, source_event_id });
  const now = items.find((delivery) => delivery.id === id);
  return now?.status !== known.status || now.attempt_count !== known.attempt_count || now.held !== known.held;
}

/** @param {Visit} visit @param {DeliveryDetail} delivery */
function view(visit, delivery) {
  const { id, message_id, source_event_id, request, explanation } = delivery;
  const tone = delivery.status === "pending" && delivery.last_error ? "warn" : TONES[delivery.status];
  return [
    heading(delivery.event_type || "Delivery", {
      back: ["Deliveries", visit.href("/deliveries")],
      badge: deliveryBadge(delivery),
      about: h("code", id),
      actions: actions(visit, delivery),
    }),
    notice(tone, withLocalTimes(explanation.happened), explanation.next && withLocalTimes(explanation.next)),
    card(
      facts({
        Endpoint: endpointLink(delivery, visit),
        Message:
          message_id && !visit.isPortal && link(visit, idLabel(message_id), path`/messages/${message_id}`),
        "Forwarded event":
          source_event_id && link(visit, `#${source_event_id}`, path`/events/${source_event_id}`),
        Created: moment(delivery.created_at),
        Tenant: !visit.isPortal && delivery.tenant_id,
      }),
    ),
    h(
      "div.columns",
      section("Timeline", card(timeline(delivery))),
      request && section(request.url ? "Request" : "Payload", lastRequest(delivery, request)),
    ),
  ];
}

/** False if it was not kept, as a large one that a transformation made is not. @param {DeliveryDetail} delivery @param {Attempt} attempt @returns {string | false} */
function bodyOf({ earlier_bodies, request }, attempt) {
  const digest = attempt.request?.body_sha256 ?? "";
  return digest === request?.body_sha256 ? request.body : (earlier_bodies[digest] ?? false);
}

/** @param {DeliveryDetail} delivery @param {NonNullable<DeliveryDetail["request"]>} current */
function lastRequest(delivery, current) {
  const attempt = delivery.attempts.at(-1);
  if (!current.url) return body(current.body);
  if (!attempt?.request)
    return [
      headerLines(current.headers, `POST ${current.url}`),
      body(current.body),
      h(
        "p.hint",
        "This is what would be sent now. Each attempt adds its signature, after any transformation.",
      ),
    ];
  const sent = bodyOf(delivery, attempt);
  return [
    headerLines(attempt.request.headers, `${attempt.request.method} ${attempt.url}`),
    sent === false ? card(h("p.muted", "The transformation’s body was too large to keep, or this key may not see it.")) : body(sent),
    h(
      "p.hint",
      "This is what the last attempt sent.",
      attempt.url !== current.url && [" The next one would go to ", h("code", current.url), "."],
    ),
  ];
}

/** @param {DeliveryDetail} delivery */
function timeline(delivery) {
  const { attempts, attempt_count, created_at, next_attempt_at, status } = delivery;
  // The attempts in one format all have one body, so the last of them shows it.
  const otherBody = (/** @type {Attempt} */ attempt, /** @type {Attempt | undefined} */ next) =>
    Boolean(attempt.request && next && next.request?.body_sha256 !== attempt.request.body_sha256) &&
    bodyOf(delivery, attempt);
  /** @param {string} title @param {Child} when */
  const step = (title, when) =>
    h("li", h("div.attempt.plain", h("header", h("strong", title), h("span.hint", when))));
  const due = status === "pending" && next_attempt_at;
  // The API gives the last 1,000.
  const earlier = Math.max(0, attempt_count - attempts.length);
  return h(
    "ol.timeline",
    { reversed: true },
    due && step(Date.parse(due) > Date.now() ? "Next attempt" : "Waiting for its turn", ["due ", ago(due)]),
    attempts
      .map((attempt, at) =>
        attemptView(attempt, `Attempt ${earlier + at + 1}`, otherBody(attempt, attempts[at + 1])),
      )
      .map((view) => h("li", view))
      .reverse(),
    earlier > 0 && step(plural(earlier, "earlier attempt"), "not shown"),
    step("Queued", moment(created_at)),
  );
}

/** @param {Visit} visit @param {Delivery} delivery */
function actions(visit, { id, status, tenant_id, held, next_attempt_at }) {
  async function sendNow() {
    await visit.api.post(path`/deliveries/${id}/send-now`);
    toast("Due now");
  }
  async function resend() {
    await visit.api.post(path`/deliveries/${id}/resend`);
    toast("Queued to be sent again");
  }
  const cancel = () =>
    ask(visit, {
      title: "Cancel this delivery?",
      tenant: tenant_id,
      about: "No more attempts are made. You can resend it later.",
      verb: "Cancel delivery",
      danger: true,
      submit: () => visit.api.post(path`/deliveries/${id}/cancel`).then(visit.refresh),
    });
  const isWaiting = !held && Date.parse(next_attempt_at ?? "") > Date.now();
  if (status === "pending")
    return [
      visit.can.resend && !visit.isPortal && button("Cancel delivery", cancel),
      visit.can.resend && isWaiting && changeButton(visit, "Send now", sendNow, "primary"),
    ];
  return (
    visit.can.resend &&
    (status === "dead"
      ? changeButton(visit, "Replay", resend, "primary")
      : changeButton(visit, "Resend", resend))
  );
}
