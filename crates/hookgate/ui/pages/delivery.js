// The answer to "where is my webhook?": what happened, what happens next, and the evidence.

import { attemptView } from "../components/attempt.js";
import { button } from "../components/button.js";
import { body, headerLines } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { ago, endpointLink, link, moment } from "../components/labels.js";
import { card, facts, heading, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { toast } from "../components/toast.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { shortId } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { can, isPortal } from "../lib/session.js";
import { deliveryBadge } from "./deliveries.js";

/** @type {Record<Delivery["status"], Tone>} */
const TONES = { pending: "info", succeeded: "good", dead: "bad", cancelled: "plain" };

/** @param {Visit} visit */
export function deliveryPage({ id, signal }) {
  let finished = false;
  /** @param {DeliveryDetail} delivery */
  function draw(delivery) {
    finished = delivery.status !== "pending";
    return view(delivery);
  }
  return live({
    signal,
    everyMs: 1000,
    load: () => api.get(path`/deliveries/${id}`),
    draw,
    paused: () => finished,
  });
}

/** @param {DeliveryDetail} delivery */
function view(delivery) {
  const { id, message_id, source_event_id, request, explanation } = delivery;
  const tone = delivery.status === "pending" && delivery.last_error ? "warn" : TONES[delivery.status];
  return [
    heading(delivery.event_type, {
      back: ["Deliveries", "/deliveries"],
      badge: deliveryBadge(delivery),
      about: h("code", id),
      actions: actions(delivery),
    }),
    notice(tone, explanation.happened, explanation.next),
    card(
      facts({
        Endpoint: endpointLink(delivery),
        Message: message_id && !isPortal() && link(shortId(message_id), path`/messages/${message_id}`),
        "Forwarded event": source_event_id && link(`#${source_event_id}`, path`/events/${source_event_id}`),
        Created: moment(delivery.created_at),
        Tenant: !isPortal() && delivery.tenant_id,
      }),
    ),
    h(
      "div.columns",
      section("Timeline", card(timeline(delivery))),
      request &&
        section("Request", [
          headerLines(request.headers, `POST ${request.url}`),
          body(request.body),
          h("p.hint", "Each attempt adds its signature, which is not shown."),
        ]),
    ),
  ];
}

/** @param {DeliveryDetail} delivery */
function timeline({ attempts, created_at, next_attempt_at, status }) {
  /** @param {string} title @param {Child} when */
  const step = (title, when) =>
    h("li", h("div.attempt.plain", h("header", h("strong", title), h("span.hint", when))));
  const due = status === "pending" && next_attempt_at;
  return h(
    "ol.timeline",
    { reversed: true },
    due && step(Date.parse(due) > Date.now() ? "Next attempt" : "Waiting for its turn", ["due ", ago(due)]),
    attempts.map((attempt, at) => h("li", attemptView(attempt, `Attempt ${at + 1}`))).reverse(),
    step("Queued", moment(created_at)),
  );
}

/** @param {Delivery} delivery */
function actions({ id, status }) {
  async function resend() {
    await api.post(path`/deliveries/${id}/resend`);
    toast("Queued to be sent again");
    refresh();
  }
  const cancel = () =>
    ask({
      title: "Cancel this delivery?",
      about: "No more attempts are made. You can resend it later.",
      verb: "Cancel delivery",
      danger: true,
      submit: () => api.post(path`/deliveries/${id}/cancel`).then(refresh),
    });
  if (status === "pending") return can.manage() && button("Cancel delivery", cancel);
  return can.write() && (status === "dead" ? button("Replay", resend, "primary") : button("Resend", resend));
}
