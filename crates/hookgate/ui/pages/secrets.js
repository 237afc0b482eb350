// Replacing an endpoint's or a source's secret, and saying which secret is in use until when.

import { button } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { secretField, selectField } from "../components/fields.js";
import { notice } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { listsSignatures } from "./formats.js";
import { offerRecovery } from "./recovery.js";

const OVERLAPS = { 0: "Not at all", 3600: "An hour", 86400: "A day", 604800: "A week" };

/** @param {Endpoint | Source} owner */
const routeOf = (owner) => ("provider" in owner ? path`/sources/${owner.id}` : path`/endpoints/${owner.id}`);

/** @param {Endpoint | Source} owner @param {string | null} until when the last earlier secret ends */
export function secretsInUse(owner, until) {
  if ("provider" in owner || owner.kind === "poll") {
    return until
      ? `Earlier secrets are accepted as well as the new one until ${dateTime(until)}.`
      : "Only the new secret is accepted from now on. Every earlier one ends.";
  }
  if (!until) return "Only the new secret signs from now on. Every earlier one ends.";
  return !listsSignatures(owner)
    ? `The old secret goes on signing until ${dateTime(until)}, and the new one signs only from then. Have the receiver accept both until that time. If several old secrets are live, the oldest signs.`
    : `The old and the new secret both sign until ${dateTime(until)}, and only the new one from then.`;
}

/** What a second rotation does, since an overlap that is running keeps its own end. @param {Endpoint | Source} owner @param {string} running @param {string} until */
function secondRotation(owner, running, until) {
  const [earlierEnd, end] = [dateTime(running), dateTime(until)];
  const isLonger = Date.parse(until) > Date.parse(running);
  if ("provider" in owner || listsSignatures(owner))
    return `A rotation is still running, and the secrets from before it stay in use until ${earlierEnd}. The one from that rotation is in use until ${end}, and the new one from now on.`;
  const between = isLonger ? ` Then the one from that rotation signs until ${end}.` : "";
  return `A rotation is still running, so a secret from before it goes on signing until ${earlierEnd}.${between} The new one signs only after that.`;
}

/**
 * @param {Visit} visit @param {Endpoint | Source} owner
 * @param {import("../components/fields.js").Extras | null} extras how to ask for the new secret; null if only Hookgate can make it
 * @param {(reply: any) => void} reveal shows what Hookgate generated
 */
export function rotateSecret(visit, owner, extras, reveal) {
  const overlap = selectField("overlap_seconds", "Keep the old secret working for", OVERLAPS, "86400");
  const outcome = h("p.notice.info", { "aria-live": "polite" });
  function explain() {
    const seconds = Number(overlap.read());
    const until = seconds ? new Date(Date.now() + seconds * 1000).toISOString() : null;
    const running = owner.overlap_until;
    outcome.textContent =
      running && until ? secondRotation(owner, running, until) : secretsInUse(owner, until);
  }
  overlap.control.addEventListener("change", explain);
  explain();
  ask(visit, {
    title: "Rotate the secret",
    tenant: owner.tenant_id,
    fields: extras ? [secretField("secret", "New secret", "", extras), overlap] : [overlap],
    details: outcome,
    verb: "Rotate",
    async submit({ secret, overlap_seconds }) {
      const body = { secret, overlap_seconds: Number(overlap_seconds) };
      const saved = await visit.api.post(`${routeOf(owner)}/rotate-secret`, { body });
      reveal(saved);
      toast("Secret rotated");
      if ("provider" in owner) offerRecovery(visit, saved);
      visit.refresh();
    },
  });
}

/** @param {Visit} visit @param {Endpoint | Source} owner @param {{ title: string, about?: string, hint: string }} words */
export function setSecret(visit, owner, { title, about, hint }) {
  ask(visit, {
    title,
    about,
    tenant: owner.tenant_id,
    fields: [secretField("secret", "Secret", "", { required: true, hint })],
    verb: "Save",
    async submit(body) {
      const saved = await visit.api.patch(routeOf(owner), { body });
      toast("Secret saved");
      if ("provider" in owner) offerRecovery(visit, saved);
      visit.refresh();
    },
  });
}

/** Says, while a rotation lasts, which secret is in use. @param {Visit} visit @param {Endpoint | Source} owner @param {boolean} canEnd */
export function overlapNotice(visit, owner, canEnd) {
  if (!owner.overlap_until) return null;
  const end = () =>
    setSecret(visit, owner, {
      title: "End the overlap",
      about: "The secret that you give becomes the only one. Every other ends at once.",
      hint: "Paste the new secret from the rotation. If it is lost, rotate again with no overlap.",
    });
  const element = notice("info", "The secret is being rotated", secretsInUse(owner, owner.overlap_until));
  if (canEnd) element.append(button("End the overlap", end, "small"));
  return element;
}
