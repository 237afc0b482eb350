import { attemptView } from "../components/attempt.js";
import { button } from "../components/button.js";
import { ask, inform } from "../components/dialog.js";
import { timeField } from "../components/fields.js";
import { rotateSecret } from "../components/rotate.js";
import { toast } from "../components/toast.js";
import { api, path } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { editEndpoint, revealSecret } from "./endpoint-form.js";

/** @param {Endpoint} endpoint */
export function endpointActions(endpoint) {
  const route = path`/endpoints/${endpoint.id}`;
  const change = (/** @type {Partial<Endpoint>} */ body) => api.patch(route, { body }).then(refresh);
  const edit = button("Edit", () => editEndpoint(endpoint));
  if (!endpoint.active) return [edit, button("Activate", () => change({ active: true }), "primary")];
  return [
    button("Deactivate", () => deactivate(route)),
    button("Rotate secret", () => rotateSecret(route, { placeholder: "Generated" }, rotated)),
    button("Backfill", () => backfill(route)),
    button(endpoint.paused ? "Resume" : "Pause", () => change({ paused: !endpoint.paused })),
    edit,
    button("Send a test", () => sendTest(route), "primary"),
  ];
}

/** @param {Endpoint} endpoint */
function rotated(endpoint) {
  toast("Secret rotated");
  revealSecret(endpoint);
  refresh();
}

/** @param {string} route */
async function sendTest(route) {
  inform("Test result", attemptView(await api.post(`${route}/test`, { body: {} }), "Sample event"));
}

/** @param {string} route */
function backfill(route) {
  ask({
    title: "Backfill",
    about:
      "Queues the matching events that this endpoint never got, or whose delivery was cancelled. Times are in your time zone.",
    fields: [
      timeField("since", "From", new Date(Date.now() - 86_400_000), { required: true }),
      timeField("until", "Until", null, { hint: "Now, if left empty." }),
    ],
    verb: "Queue deliveries",
    async submit(body) {
      const { count } = await api.post(`${route}/backfill`, { body });
      toast(`${plural(count, "delivery", "deliveries")} queued`);
      refresh();
    },
  });
}

/** @param {string} route */
function deactivate(route) {
  ask({
    title: "Deactivate this endpoint?",
    about: "It gets no new events, and its pending deliveries are cancelled. To keep them, pause it instead.",
    verb: "Deactivate",
    danger: true,
    submit: () => api.delete(route).then(refresh),
  });
}
