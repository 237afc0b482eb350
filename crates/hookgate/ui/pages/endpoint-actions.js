import { button, changeButton } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { timeField } from "../components/fields.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { editEndpoint, revealSecret } from "./endpoint-form.js";
import { sendTest } from "./examples.js";
import { rotateSecret } from "./secrets.js";

const DAY_MS = 86_400_000;

/** @param {Endpoint} endpoint */
const routeOf = ({ id }) => path`/endpoints/${id}`;

/** The buttons of an endpoint's page, by where they go. @param {Visit} visit @param {Endpoint} endpoint @returns {{ heading?: Child, settings?: Child, secret?: Child }} */
export function endpointActions(visit, endpoint) {
  if (!visit.can.resend) return {};
  const change = (/** @type {Partial<Endpoint>} */ body) => visit.api.patch(routeOf(endpoint), { body });
  const isHttp = endpoint.kind === "http";
  const rotate = () =>
    rotateSecret(visit, endpoint, isHttp ? { placeholder: "Generated" } : null, (reply) =>
      revealSecret(visit, reply),
    );
  const edit = button("Edit", () => editEndpoint(visit, endpoint));
  const recovery = button("Recover", () => recover(visit, endpoint));
  const test = isHttp && button("Send a test", () => sendTest(visit, endpoint), "primary");
  if (!visit.can.write) return { heading: endpoint.active && [recovery, test] };
  if (!endpoint.active)
    return {
      heading: [recovery, edit, changeButton(visit, "Activate", () => change({ active: true }), "primary")],
      settings: button("Delete", () => erase(visit, endpoint)),
    };
  return {
    heading: [
      changeButton(visit, endpoint.paused ? "Resume" : "Pause", () => change({ paused: !endpoint.paused })),
      recovery,
      edit,
      test,
    ],
    settings: button("Deactivate", () => deactivate(visit, endpoint)),
    secret: button(isHttp ? "Rotate secret" : "Rotate token", rotate),
  };
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function recover(visit, endpoint) {
  const { active, health } = endpoint;
  const start = Math.min(Date.now() - DAY_MS, Date.parse(health.failing_since ?? "") || Infinity);
  ask(visit, {
    title: "Recover missed webhooks",
    about: `Sends what failed in that time, and what this endpoint never got. Nothing that it accepted is sent again.${active ? "" : " The endpoint is activated first."}`,
    fields: [
      timeField("since", "From", new Date(start), { required: true, hint: "In your time zone." }),
      timeField("until", "Until", null, { hint: "Now, if left empty." }),
    ],
    verb: active ? "Recover" : "Activate and recover",
    async submit(body, progress) {
      if (body.until < body.since) throw new Problem({ field: "until", detail: "“Until” is before “From”." });
      if (!active) await visit.api.patch(routeOf(endpoint), { body: { active: true } });
      const count = await visit.api.runTask(
        "POST",
        `${routeOf(endpoint)}/recover`,
        { body },
        progress("queued"),
      );
      visit.refresh();
      if (!count)
        throw new Error(
          "Nothing matched. No delivery failed in that time, and every event that fits the endpoint’s event types and filter already has one.",
        );
      toast(`${plural(count, "delivery", "deliveries")} queued`);
    },
  });
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function deactivate(visit, endpoint) {
  ask(visit, {
    title: "Deactivate this endpoint?",
    about: "It gets no new events, and its pending deliveries are cancelled. To keep them, pause it instead.",
    verb: "Deactivate",
    danger: true,
    submit: (_, progress) =>
      visit.api.runTask("DELETE", routeOf(endpoint), {}, progress("cancelled")).then(visit.refresh),
  });
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function erase(visit, endpoint) {
  ask(visit, {
    title: "Delete this endpoint?",
    about: "It is removed for good, with its deliveries and dead letters.",
    verb: "Delete endpoint",
    danger: true,
    async submit(_, progress) {
      await visit.api.runTask(
        "DELETE",
        routeOf(endpoint),
        { query: { erase: true } },
        progress("deliveries removed"),
      );
      toast("Endpoint deleted");
      visit.go("/endpoints");
    },
  });
}
