import { api } from "../lib/api.js";
import { ask } from "./dialog.js";
import { secretField, selectField } from "./fields.js";

const OVERLAPS = { 0: "Not at all", 3600: "An hour", 86400: "A day", 604800: "A week" };

/**
 * Replaces an endpoint's or a source's secret.
 * @param {string} route the object's route
 * @param {import("./fields.js").Extras} secret how to ask for the new one
 * @param {(reply: any) => void} done
 */
export function rotateSecret(route, secret, done) {
  ask({
    title: "Rotate the secret",
    fields: [
      secretField("secret", "New secret", "", secret),
      selectField("overlap", "Keep the old secret working for", OVERLAPS, "86400", {
        hint: "Time to update the other side without losing a webhook.",
      }),
    ],
    verb: "Rotate",
    submit: ({ secret, overlap }) =>
      api.post(`${route}/rotate-secret`, { body: { secret, overlap_seconds: Number(overlap) } }).then(done),
  });
}
