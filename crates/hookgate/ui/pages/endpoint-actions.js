import { attemptView } from "../components/attempt.js";
import { button, changeButton } from "../components/button.js";
import { ask, inform } from "../components/dialog.js";
import { timeField } from "../components/fields.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { plural } from "../lib/format.js";
import { editEndpoint, revealSecret } from "./endpoint-form.js";
import { rotateSecret } from "./secrets.js";

/** @param {Visit} visit @param {Endpoint} endpoint */
export function endpointActions(visit, endpoint) {
  const route = path`/endpoints/${endpoint.id}`;
  const change = (/** @type {Partial<Endpoint>} */ body) => visit.api.patch(route, { body });
  const rotate = () =>
    rotateSecret(visit, endpoint, { placeholder: "Generated" }, (reply) => revealSecret(visit, reply));
  const edit = button("Edit", () => editEndpoint(visit, endpoint));
  if (!endpoint.active)
    return [edit, changeButton(visit, "Activate", () => change({ active: true }), "primary")];
  return [
    button("Deactivate", () => deactivate(visit, route)),
    button("Rotate secret", rotate),
    button("Backfill", () => backfill(visit, route)),
    changeButton(visit, endpoint.paused ? "Resume" : "Pause", () => change({ paused: !endpoint.paused })),
    edit,
    button("Send a test", () => sendTest(visit, route), "primary"),
  ];
}

/** @param {Visit} visit @param {string} route */
async function sendTest(visit, route) {
  const attempt = await visit.api.post(`${route}/test`, { body: {} });
  inform(visit, { title: "Test result" }, attemptView(attempt, "Sample event"));
}

/** @param {Visit} visit @param {string} route */
function backfill(visit, route) {
  ask(visit, {
    title: "Backfill",
    about:
      "Queues the matching events that this endpoint never got, or that a deactivation cancelled. Times are in your time zone.",
    fields: [
      timeField("since", "From", new Date(Date.now() - 86_400_000), { required: true }),
      timeField("until", "Until", null, { hint: "Now, if left empty." }),
    ],
    verb: "Queue deliveries",
    async submit(body, progress) {
      const count = await visit.api.runTask("POST", `${route}/backfill`, { body }, progress("queued"));
      if (!count) {
        throw new Error(
          "Nothing matched. Every event of that time that fits its event types and filter already has a delivery. To send failed ones again, replay the dead letters.",
        );
      }
      toast(`${plural(count, "delivery", "deliveries")} queued`);
      visit.refresh();
    },
  });
}

/** @param {Visit} visit @param {string} route */
function deactivate(visit, route) {
  ask(visit, {
    title: "Deactivate this endpoint?",
    about: "It gets no new events, and its pending deliveries are cancelled. To keep them, pause it instead.",
    verb: "Deactivate",
    danger: true,
    submit: (_, progress) =>
      visit.api.runTask("DELETE", route, {}, progress("cancelled")).then(visit.refresh),
  });
}
