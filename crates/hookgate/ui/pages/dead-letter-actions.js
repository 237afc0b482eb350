// Work on all the dead letters that the filters match, whether or not their rows are shown.

import { ask, inform } from "../components/dialog.js";
import { since } from "../components/filters.js";
import { moment } from "../components/labels.js";
import { card, facts } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";

/** @param {Visit} visit */
export const filtersOf = (visit) => ({
  replayed: visit.query.replayed === "true",
  endpoint_id: visit.query.endpoint_id?.trim() || undefined,
  since: since(visit),
});

/** @param {ReturnType<typeof filtersOf>} filters */
const describe = ({ replayed, endpoint_id, since }) =>
  card(
    facts({
      Endpoint: endpoint_id ? h("code", endpoint_id) : "Every endpoint",
      Failed: since ? ["Since ", moment(since)] : "At any time",
      State: replayed ? "Replayed" : "Waiting",
    }),
  );

/**
 * Counts what matches now, or says that nothing does. The query ends at the newest match, so that a letter
 * that comes while the dialog is open is not deleted unseen.
 * @param {Visit} visit
 */
async function select(visit) {
  const filters = filtersOf(visit);
  const [newest] = (await visit.api.list("/dead-letters", { ...filters, limit: 1 })).items;
  if (!newest) {
    inform(
      visit,
      { title: "Nothing matches" },
      h("p.muted", "No dead letter matches these filters."),
      describe(filters),
    );
    return null;
  }
  const query = { ...filters, until: new Date(Date.parse(newest.failed_at) + 1).toISOString() };
  const { count } = await visit.api.get("/dead-letters/count", { query });
  return { query, letters: plural(count, "dead letter"), details: describe(filters) };
}

/** @param {Visit} visit */
export async function exportAll(visit) {
  const selection = await select(visit);
  if (!selection) return;
  const { query, letters } = selection;
  await visit.api.download("/dead-letters/export", "dead-letters.jsonl", { query });
  toast(`${letters} of ${query.endpoint_id ?? "every endpoint"} exported`);
}

/** @param {Visit} visit */
export async function replayAll(visit) {
  const selection = await select(visit);
  if (!selection) return;
  ask(visit, {
    title: `Replay ${selection.letters}?`,
    about:
      "Each one that matches these filters is sent to its endpoint’s current URL. Inactive endpoints are skipped.",
    details: selection.details,
    verb: "Replay all",
    async submit(_, progress) {
      const options = { body: selection.query };
      const count = await visit.api.runTask("POST", "/dead-letters/replay", options, progress("queued"));
      if (!count)
        throw new Error(
          "Nothing was queued. Their endpoints are inactive, or they have been replayed meanwhile.",
        );
      toast(`${plural(count, "dead letter")} queued`);
      visit.refresh();
    },
  });
}

/** @param {Visit} visit */
export async function deleteAll(visit) {
  const selection = await select(visit);
  if (!selection) return;
  ask(visit, {
    title: `Delete ${selection.letters}?`,
    about: "Each one that matches these filters is removed for good.",
    details: selection.details,
    verb: "Delete all",
    danger: true,
    async submit(_, progress) {
      const options = { query: selection.query };
      const count = await visit.api.runTask("DELETE", "/dead-letters", options, progress("deleted"));
      toast(`${plural(count, "dead letter")} deleted`);
      visit.refresh();
    },
  });
}
