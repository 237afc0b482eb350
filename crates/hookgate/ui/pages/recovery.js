// Getting back the events that a source refused while its secret was wrong or missing.

import { button } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { notice } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { plural } from "../lib/format.js";

/** @param {Source} source */
const canRecover = ({ held, active, has_secret }) => held > 0 && active && has_secret;

/** @param {Source} source */
const heldRequests = ({ held }) => `${plural(held, "refused request is", "refused requests are")} held`;

/** Asks whether to recover, if there is anything to. @param {Visit} visit @param {Source} source */
export function offerRecovery(visit, source) {
  if (!canRecover(source)) return;
  ask(visit, {
    title: "Recover refused events?",
    tenant: source.tenant_id,
    about: `${heldRequests(source)}. Those that the secret verifies now become events, and are forwarded as any other.`,
    verb: "Recover",
    async submit() {
      const { recovered, duplicates, still_held } = await visit.api.post(path`/sources/${source.id}/recover`);
      const parts = [
        `${plural(recovered, "event")} recovered`,
        duplicates && `${plural(duplicates, "duplicate")}`,
        still_held && `${plural(still_held, "request")} still held`,
      ];
      toast(parts.filter(Boolean).join(", "));
      visit.refresh();
    },
  });
}

/** @param {Visit} visit @param {Source} source */
export function heldNotice(visit, source) {
  if (!source.held) return null;
  const element = notice(
    "info",
    heldRequests(source),
    "They could not be verified when they came. If the secret was wrong or missing, mend it and recover them.",
  );
  if (visit.can.resend && canRecover(source))
    element.append(button("Recover events", () => offerRecovery(visit, source), "small"));
  return element;
}
