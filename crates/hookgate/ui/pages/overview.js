import { chart } from "../components/chart.js";
import { choiceFilter } from "../components/filters.js";
import { ago, badge } from "../components/labels.js";
import { empty, heading, linkButton, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { table } from "../components/table.js";
import { h } from "../lib/dom.js";
import { compact, milliseconds, number, plural, span } from "../lib/format.js";
import { endpointColumns } from "./endpoints.js";
import { sourceColumns } from "./sources.js";

/** A chart with fewer would be a few fat bars. */
const MIN_STEPS = 15;

/** @param {Visit} visit */
export async function overviewPage(visit) {
  let setUpAt = Infinity;
  /** @returns {Promise<Overview>} */
  async function load() {
    if (setUpAt === Infinity)
      setUpAt = Math.min(
        ...(await Promise.all(["endpoints", "sources"].map((kind) => firstCreated(visit, kind)))),
      );
    const overview = await visit.api.get("/overview", { query: { window: visit.query.window ?? "1h" } });
    return { ...overview, setUpAt };
  }
  /** @param {Overview} overview */
  function draw(overview) {
    const isNew = setUpAt === Infinity;
    if (isNew && !overview.series.some(({ published }) => published)) return firstSteps(visit);
    return [
      figures(visit, overview),
      failingSources(visit, overview.failing_sources),
      isNew
        ? firstSteps(visit)
        : [charts(stepsSince(setUpAt, overview)), attention(visit, overview.attention)],
    ];
  }
  return [
    heading("Overview", { actions: choiceFilter(visit, "window", { Hour: "1h", Day: "24h", Week: "7d" }) }),
    await live(visit, { everyMs: 5000, load, draw }),
  ];
}

/** When the oldest of a kind was made, or Infinity. @param {Visit} visit @param {string} kind */
async function firstCreated(visit, kind) {
  const [first] = (await visit.api.get(`/${kind}`, { query: { limit: 1 } }))[kind];
  return first ? Date.parse(first.created_at) : Infinity;
}

/** The time before the first endpoint would squeeze a new gateway's traffic into a corner. @param {number} start @param {Overview} overview */
function stepsSince(start, { series, step_seconds }) {
  const lived = series.filter(({ at }) => Date.parse(at) + step_seconds * 1000 > start);
  return series.slice(-Math.max(lived.length, MIN_STEPS));
}

/** @param {Visit} visit */
const firstSteps = (visit) =>
  h(
    "div.columns",
    empty(
      "delivery",
      "Send webhooks",
      "Add a receiver’s URL, then publish a message. Hookgate signs it and retries until it arrives.",
      linkButton(visit, "Go to endpoints", "/endpoints"),
    ),
    empty(
      "source",
      "Receive webhooks",
      "Add a source and paste its URL at the provider. Hookgate verifies and stores each event.",
      linkButton(visit, "Go to sources", "/sources"),
    ),
  );

/** @param {Visit} visit @param {Overview} overview */
function figures(visit, { series, backlog, dead_letters }) {
  /** @param {"published" | "received" | "succeeded" | "failed"} name */
  const total = (name) => series.reduce((sum, step) => sum + step[name], 0);
  const attempts = total("succeeded") + total("failed");
  // Rounded down, so that 100% means no failure at all.
  const rate = `${Math.floor((total("succeeded") / attempts) * 1000) / 10}% of ${plural(attempts, "attempt")}`;
  const age = backlog.oldest_due_seconds;
  return h(
    "div.figures",
    figure(
      "Accepted",
      total("published") + total("received"),
      `${compact(total("published"))} published, ${compact(total("received"))} received`,
      visit.href("/messages"),
    ),
    figure(
      "Delivered",
      total("succeeded"),
      attempts ? rate : "No attempts yet",
      visit.href("/deliveries", { status: "succeeded" }),
    ),
    figure(
      "Backlog",
      backlog.pending,
      age === null ? "Nothing is overdue" : `Oldest due for ${span(age)}`,
      visit.href("/deliveries", { status: "pending" }),
    ),
    figure(
      "Dead letters",
      dead_letters,
      dead_letters ? "Waiting to be replayed" : "Nothing to replay",
      visit.href("/dead-letters"),
      dead_letters ? "bad" : "plain",
    ),
  );
}

/** @param {string} label @param {number} value @param {string} note @param {string} address @param {Tone} tone */
const figure = (label, value, note, address, tone = "plain") =>
  h(
    `a.card.padded.figure.${tone}`,
    { href: address },
    h("span", label),
    h("strong", number(value)),
    h("span.hint", note),
  );

/** @param {Step[]} steps */
function charts(steps) {
  /** @type {import("../components/chart.js").Series} */
  const failed = { label: "Failed attempts", tone: "warn", value: (step) => step.failed };
  return [
    chart({
      title: "Deliveries",
      shape: "bars",
      steps,
      format: compact,
      series: [{ label: "Succeeded", tone: "info", value: (step) => step.succeeded }, failed],
    }),
    h(
      "div.columns",
      chart({
        title: "Failures",
        shape: "bars",
        steps,
        format: compact,
        series: [
          { label: "Retried", tone: "warn", value: (step) => Math.max(0, step.failed - step.dead) },
          { label: "Dead", tone: "bad", value: (step) => step.dead },
        ],
      }),
      chart({
        title: "Latency",
        shape: "line",
        steps,
        format: milliseconds,
        series: [{ label: "Mean attempt", tone: "info", value: (step) => step.mean_duration_ms }],
      }),
    ),
  ];
}

/** @param {Visit} visit @param {Endpoint[]} endpoints */
function attention(visit, endpoints) {
  if (!endpoints.length) return notice("good", "No endpoint needs attention");
  return section(
    "Needs attention",
    table(
      visit,
      {
        Endpoint: endpointColumns.Endpoint,
        Health: ({ health }) => badge(health.status),
        Why: ({ health }) => h("span.wrap", health.reason ?? health.last_error),
        Since: ({ health }) => health.failing_since && ago(health.failing_since),
      },
      endpoints,
    ),
    linkButton(visit, "All that need attention", "/endpoints", { show: "troubled" }),
  );
}

/** @param {Visit} visit @param {Source[]} sources */
function failingSources(visit, sources) {
  if (!sources.length) return null;
  return section(
    "Sources that refuse every request",
    table(
      visit,
      {
        Source: sourceColumns.Source,
        Why: ({ health }) => h("span.wrap", health.reason),
        Held: ({ held }) => number(held),
        Since: ({ health }) => health.failing_since && ago(health.failing_since),
      },
      sources,
    ),
  );
}
