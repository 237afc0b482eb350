import { button } from "../components/button.js";
import { body, code } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { jsonField, textField } from "../components/fields.js";
import { ageFilter, emptyList, filterBar, since, textFilter } from "../components/filters.js";
import { ago, idLabel, link, moment } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { pagedTable, table } from "../components/table.js";
import { toast } from "../components/toast.js";
import { api, getText, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { parseJson, parsePayload } from "../lib/json.js";
import { go } from "../lib/router.js";
import { can, session } from "../lib/session.js";
import { deliveryColumns } from "./deliveries.js";

/** @type {import("../components/table.js").Columns<Message>} */
export const messageColumns = {
  "Event type": ({ id, event_type }) => link(event_type, path`/messages/${id}`),
  Job: ({ id, job_id }) => job_id !== id && h("code", job_id),
  Id: ({ id }) => idLabel(id),
  Published: ({ created_at }) => ago(created_at),
};

/** @param {Visit} visit */
export async function messagesPage({ query }) {
  const filters = { event_type: query.event_type, job_id: query.job_id, since: since(query) };
  const none = empty(
    "message",
    "No messages yet",
    "Publish one from your application, and each matching endpoint gets it.",
    code(publishCommand()),
  );
  return [
    heading("Messages", {
      about: "What your application published.",
      actions: can.create() && button("Publish a message", publish, "primary"),
    }),
    filterBar(ageFilter(), textFilter("event_type", "Event type"), textFilter("job_id", "Job id")),
    await pagedTable("/messages", filters, messageColumns, emptyList(filters, none)),
  ];
}

function publishCommand() {
  const named = /^[\w.-]+$/.test(session.tenant) && session.tenant !== "default";
  return [
    `curl ${new URL("messages", location.href)}`,
    `-H "Authorization: Bearer $KEY"`,
    ...(named ? [`-H "Hookgate-Tenant: ${session.tenant}"`] : []),
    `-d '{"event_type": "invoice.paid", "data": {"amount": 4200}}'`,
  ].join(" \\\n  ");
}

function publish() {
  ask({
    title: "Publish a message",
    about: "It goes to every matching endpoint, like one from your application.",
    fields: [
      textField("event_type", "Event type", "", { required: true, placeholder: "invoice.paid" }),
      jsonField("data", "Data", {}, { required: true }),
    ],
    advanced: [textField("job_id", "Job id"), textField("ordering_key", "Ordering key")],
    verb: "Publish",
    async submit(message) {
      const { id } = await api.post("/messages", { body: { data: null, ...message } });
      go(path`/messages/${id}`);
    },
  });
}

/** @param {Visit} visit */
export function messagePage({ id, signal }) {
  return live({ signal, everyMs: 3000, load: () => getText(path`/messages/${id}`), draw });
}

/** @param {string} reply */
function draw(reply) {
  /** @type {Message & { deliveries: Delivery[] }} */
  const message = parseJson(reply);
  const unmatched = empty(
    "endpoint",
    "No endpoint matched",
    "An endpoint added later can still get this message, through a backfill.",
    linkButton("Go to endpoints", "/endpoints"),
  );
  return [
    heading(message.event_type, {
      back: ["Messages", "/messages"],
      about: h("code", message.id),
      actions: can.manage() && button("Erase", () => erase(message)),
    }),
    card(
      facts({
        Published: moment(message.created_at),
        "Event time": moment(message.timestamp),
        "Scheduled for": moment(message.deliver_at),
        "Job id": message.job_id !== message.id && message.job_id,
        "Ordering key": message.ordering_key,
        Tenant: message.tenant_id,
      }),
    ),
    section("Deliveries", message.deliveries.length ? table(deliveryColumns, message.deliveries) : unmatched),
    section("Data", body(JSON.stringify(parsePayload(reply).data))),
  ];
}

/** @param {Message} message */
function erase({ id }) {
  ask({
    title: "Erase this message?",
    about: "Its data, deliveries and dead letters are removed for good.",
    verb: "Erase",
    danger: true,
    async submit() {
      await api.delete(path`/messages/${id}`);
      toast("Message erased");
      go("/messages");
    },
  });
}
