import { button } from "../components/button.js";
import { ageFilter, choiceFilter, emptyList, filterBar, pickFilter } from "../components/filters.js";
import { ago, badge, endpointLink, idLabel, link } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { listTable } from "../components/table.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { deleteAll, exportAll, filtersOf, replayAll } from "./dead-letter-actions.js";
import { findEndpoints } from "./finders.js";

/** @type {import("../components/table.js").Columns<DeadLetter>} */
export const deadLetterColumns = {
  "Event type": ({ delivery_id, event_type }, visit) => [
    link(visit, event_type || "No type", path`/deliveries/${delivery_id}`),
    h("small", idLabel(delivery_id)),
  ],
  Endpoint: endpointLink,
  "Last error": ({ last_error }) => h("span.muted", { title: last_error }, last_error),
  Attempts: ({ attempts }) => attempts,
  Failed: ({ failed_at }) => ago(failed_at),
  "": (letter, visit) =>
    letter.replayed ? badge("replayed") : visit.can.resend && replayButton(visit, letter),
};

/** The row stays where it is, so that the next one does not slide under the pointer. @param {Visit} visit @param {DeadLetter} letter */
function replayButton({ api }, { id }) {
  const element = button("Replay", replay, "small");
  async function replay() {
    await api.post(path`/dead-letters/${id}/replay`);
    // The keyboard carries on from here, rather than from the top of the page.
    const done = Object.assign(badge("replayed"), { tabIndex: -1 });
    element.replaceWith(done);
    done.focus();
    toast("Queued to be sent again");
  }
  return element;
}

/** @param {Visit} visit */
export async function deadLettersPage(visit) {
  const filters = filtersOf(visit);
  const bar = filterBar(
    visit,
    choiceFilter(visit, "replayed", { Waiting: "false", Replayed: "true" }),
    ageFilter(visit),
    pickFilter(visit, "endpoint_id", "Endpoint id", findEndpoints(visit)),
  );
  const none = empty(
    "check",
    "No dead letters",
    "A delivery that cannot succeed waits here until you replay it.",
  );
  return [
    heading("Dead letters", {
      about: "Deliveries that were given up on. Fix the cause, then replay them.",
      actions: [
        button("Export", () => exportAll(bar.apply())),
        visit.can.manage && button("Delete all", () => deleteAll(bar.apply())),
        visit.can.resend &&
          !filters.replayed &&
          button("Replay all", () => replayAll(bar.apply()), "primary"),
      ],
    }),
    bar,
    await listTable(visit, "/dead-letters", filters, deadLetterColumns, emptyList(visit, filters, none)),
  ];
}
