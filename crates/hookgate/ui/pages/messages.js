import { button } from "../components/button.js";
import { body, code } from "../components/code.js";
import { ask, inform } from "../components/dialog.js";
import { checkField, jsonField, listField, textField, timeField } from "../components/fields.js";
import { ageFilter, emptyList, filterBar, pickFilter, since, textFilter } from "../components/filters.js";
import { ago, idLabel, link, moment } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, section } from "../components/layout.js";
import { withSuggestions } from "../components/suggestions.js";
import { listTable } from "../components/table.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { memberText, parseJson } from "../lib/json.js";
import { liveHistory } from "./audit.js";
import { liveDeliveries } from "./deliveries.js";
import { offeringExamples } from "./examples.js";
import { findEventTypes } from "./finders.js";

/** @type {import("../components/table.js").Columns<Message>} */
export const messageColumns = {
  "Event type": ({ id, event_type }, visit) => link(visit, event_type, path`/messages/${id}`),
  Job: ({ id, job_id }) => job_id !== id && h("code", job_id),
  Id: ({ id }) => idLabel(id),
  Published: ({ created_at }) => ago(created_at),
};

/** @param {Visit} visit */
export async function messagesPage(visit) {
  const { query } = visit;
  const { event_type, job_id, channel, containing } = query;
  const filters = { event_type, job_id, channel, containing, since: since(visit) };
  const none = empty(
    "message",
    "No messages yet",
    "Publish one from your application, and each matching endpoint gets it.",
    code(publishCommand(visit)),
  );
  return [
    heading("Messages", {
      about: "What your application published.",
      actions: visit.can.create && button("Publish a message", () => publish(visit), "primary"),
    }),
    filterBar(
      visit,
      ageFilter(visit),
      pickFilter(visit, "event_type", "Event type", findEventTypes(visit)),
      textFilter(visit, "job_id", "Job id"),
      textFilter(visit, "channel", "Channel"),
      textFilter(visit, "containing", "Text in the data"),
    ),
    await listTable(visit, "/messages", filters, messageColumns, emptyList(visit, filters, none)),
  ];
}

/** @param {Visit} visit */
function publishCommand(visit) {
  const named = visit.can.switchTenant && /^[\w.-]+$/.test(visit.tenant) && visit.tenant !== "default";
  return [
    `curl ${new URL("messages", location.href)}`,
    `-H "Authorization: Bearer $KEY"`,
    ...(named ? [`-H "Hookgate-Tenant: ${visit.tenant}"`] : []),
    `-d '{"event_type": "invoice.paid", "data": {"amount": 4200}}'`,
  ].join(" \\\n  ");
}

/** @param {Visit} visit */
function publish(visit) {
  const type = textField("event_type", "Event type", "", { required: true, placeholder: "invoice.paid" });
  const data = jsonField("data", "Data", {}, { required: true });
  const name = /** @type {HTMLInputElement} */ (type.control);
  const useExample = offeringExamples(visit, data);
  withSuggestions(name, findEventTypes(visit), (chosen) => useExample((name.value = chosen)));
  ask(visit, {
    title: "Publish a message",
    about: "It goes to every matching endpoint, like one from your application.",
    fields: [type, data],
    advanced: [
      listField("channels", "Channels", null, {
        hint: "An endpoint with channels gets only messages that share one.",
      }),
      textField("job_id", "Job id"),
      textField("ordering_key", "Ordering key"),
      timeField("deliver_at", "Not before"),
    ],
    verb: "Publish",
    async submit(message) {
      /** @type {Schemas["Accepted"]} */
      const { id, warnings } = await visit.api.post("/messages", { body: { data: null, ...message } });
      const next = visit.go(path`/messages/${id}`);
      if (!warnings?.length) return;
      const found = warnings.map((warning) => h("p.notice.warn", warning));
      inform(
        next,
        { title: "Published, with warnings" },
        h("p.muted", "It does not fit the catalogue."),
        found,
      );
    },
  });
}

/** @param {Visit} visit */
export async function messagePage(visit) {
  const reply = await visit.api.getText(path`/messages/${visit.id}`);
  /** @type {Message} */
  const message = parseJson(reply);
  const unmatched = empty(
    "endpoint",
    "No endpoint matched",
    "An endpoint added later can still get this message, through Recover on its page.",
    linkButton(visit, "Go to endpoints", "/endpoints"),
  );
  return [
    heading(message.event_type, {
      back: ["Messages", visit.href("/messages")],
      about: h("code", message.id),
      actions: visit.can.manage && button("Erase", () => erase(visit, message)),
    }),
    card(
      facts({
        Published: moment(message.created_at),
        "Event time": moment(message.timestamp),
        "Scheduled for": moment(message.deliver_at),
        "Job id": message.job_id !== message.id && message.job_id,
        "Id in Svix’s API": message.uid,
        Channels: message.channels.join(", "),
        "Ordering key": message.ordering_key,
        Tenant: message.tenant_id,
      }),
    ),
    await liveDeliveries(visit, { message_id: message.id }, unmatched),
    section("Data", body(memberText(reply, "data"))),
    await liveHistory(visit, "message"),
  ];
}

/** @param {Visit} visit @param {Message} message */
function erase(visit, { id, tenant_id }) {
  ask(visit, {
    title: "Erase this message?",
    tenant: tenant_id,
    about: "Its data, deliveries and dead letters are removed for good.",
    fields: [
      checkField("keep_log", "Erase only the data", false, {
        hint: "The record of its deliveries stays. One that is still pending becomes a dead letter.",
      }),
    ],
    verb: "Erase",
    danger: true,
    async submit({ keep_log }) {
      await visit.api.delete(path`/messages/${id}` + (keep_log ? "/payload" : ""));
      toast(keep_log ? "Data erased" : "Message erased");
      visit.go(keep_log ? visit.route : "/messages");
    },
  });
}
