import { choiceFilter, emptyList, filterBar } from "../components/filters.js";
import { ago, badge } from "../components/labels.js";
import { empty, heading } from "../components/layout.js";
import { listTable } from "../components/table.js";
import { h } from "../lib/dom.js";

/** Each kind's name, and what it counts. @type {Record<string, [string, string]>} */
const KINDS = {
  backfill: ["Backfill", "queued"],
  clear_dead_letters: ["Deleting dead letters", "deleted"],
  count_matching: ["Counting for an erasure", "found"],
  deactivate_endpoint: ["Deactivation", "ended"],
  erase_endpoint: ["Deleting an endpoint", "erased"],
  erase_matching: ["Erasure", "erased"],
  erase_source: ["Deleting a source", "erased"],
  erase_tenant: ["Deleting a tenant", "erased"],
  recover: ["Recovery", "queued"],
  replay_dead_letters: ["Replay", "queued"],
  resend_deliveries: ["Resending", "queued"],
  retention: ["Retention", "removed"],
  switch_ordered: ["Change of order", "changed"],
};

/** @type {Record<Task["status"], Tone>} */
const TONES = { running: "info", finished: "good", failed: "bad" };

/** @type {import("../components/table.js").Columns<Task>} */
const columns = {
  Task: ({ id, kind }) => h("span", { title: id }, KINDS[kind]?.[0] ?? kind),
  Status: ({ status }) => badge(status, TONES[status]),
  Progress: ({ kind, done, error }) => [
    `${done.toLocaleString()} ${KINDS[kind]?.[1] ?? "done"}`,
    error && h("span.muted", ` · ${error}`),
  ],
  Started: ({ created_at }) => ago(created_at),
  Ended: ({ finished_at }) => finished_at && h("span", ago(finished_at)),
};

/** @param {Visit} visit */
export async function tasksPage(visit) {
  const filters = { status: visit.query.status };
  const none = empty(
    "task",
    "No tasks",
    "Replays, backfills and other long operations are listed here for a week.",
  );
  return [
    heading("Tasks", { about: "Long operations, and how far they have come." }),
    filterBar(
      visit,
      choiceFilter(visit, "status", { All: "", Running: "running", Finished: "finished", Failed: "failed" }),
    ),
    await listTable(visit, "/tasks", filters, columns, emptyList(visit, filters, none)),
  ];
}
