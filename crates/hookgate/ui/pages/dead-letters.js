import { button } from "../components/button.js";
import { ask } from "../components/dialog.js";
import { ageFilter, choiceFilter, emptyList, filterBar, since, textFilter } from "../components/filters.js";
import { ago, badge, endpointLink, idLabel, link } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { pagedTable } from "../components/table.js";
import { toast } from "../components/toast.js";
import { api, download, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { can } from "../lib/session.js";

/** @returns {import("../components/table.js").Columns<DeadLetter>} */
export const deadLetterColumns = () => ({
  "Event type": ({ delivery_id, event_type }) => link(event_type, path`/deliveries/${delivery_id}`),
  Endpoint: endpointLink,
  Delivery: ({ delivery_id }) => idLabel(delivery_id),
  "Last error": ({ last_error }) => h("span.muted", { title: last_error }, last_error),
  Attempts: ({ attempts }) => attempts,
  Failed: ({ failed_at }) => ago(failed_at),
  "": (letter) => (letter.replayed ? badge("replayed") : can.write() && replayButton(letter)),
});

/** The row stays where it is, so that the next one does not slide under the pointer. @param {DeadLetter} letter */
function replayButton({ id }) {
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
export async function deadLettersPage({ query }) {
  const replayed = query.replayed === "true";
  const filters = { replayed, endpoint_id: query.endpoint_id, since: since(query) };
  const none = emptyList(
    filters,
    empty("check", "No dead letters", "A delivery that cannot succeed waits here until you replay it."),
  );
  const list = await pagedTable("/dead-letters", filters, deadLetterColumns(), none);
  const actions = list !== none && [
    button("Export", () => download("/dead-letters/export", "dead-letters.jsonl", { query: filters })),
    can.manage() && button("Delete all", () => deleteAll(filters)),
    can.write() && !replayed && button("Replay all", () => replayAll(filters), "primary"),
  ];
  return [
    heading("Dead letters", {
      about: "Deliveries that were given up on. Fix the cause, then replay them.",
      actions,
    }),
    filterBar(
      choiceFilter("replayed", { Waiting: "false", Replayed: "true" }),
      ageFilter(),
      textFilter("endpoint_id", "Endpoint id"),
    ),
    list,
  ];
}

/** @param {Query} filters */
function replayAll(filters) {
  ask({
    title: "Replay all that match?",
    about:
      "Every dead letter that matches the filters, shown or not, is sent to its endpoint’s current URL. Inactive endpoints are skipped.",
    verb: "Replay all",
    async submit() {
      const { count } = await api.post("/dead-letters/replay", { body: filters });
      toast(`${plural(count, "dead letter")} queued`);
      refresh();
    },
  });
}

/** @param {Query} filters */
function deleteAll(filters) {
  ask({
    title: "Delete all that match?",
    about: "Every dead letter that matches the filters, shown or not, is removed for good.",
    verb: "Delete all",
    danger: true,
    async submit() {
      const { count } = await api.delete("/dead-letters", { query: filters });
      toast(`${plural(count, "dead letter")} deleted`);
      refresh();
    },
  });
}
