import { badge, moment, sourceLink } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { table, without } from "../components/table.js";
import { api, newest, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { endpointName, endpointNote, plural, span } from "../lib/format.js";
import { can } from "../lib/session.js";
import { deliveryColumns } from "./deliveries.js";
import { endpointActions } from "./endpoint-actions.js";
import { POLICIES } from "./endpoint-form.js";
import { subscriptions } from "./endpoints.js";

const RECENT = 10;

/** @param {Visit} visit */
export function endpointPage({ id, signal }) {
  const load = () =>
    Promise.all([api.get(path`/endpoints/${id}`), newest("/deliveries", { endpoint_id: id, limit: RECENT })]);
  return live({ signal, everyMs: 3000, load, draw: ([endpoint, recent]) => view(endpoint, recent.items) });
}

/** @param {Endpoint} endpoint @param {Delivery[]} deliveries */
function view(endpoint, deliveries) {
  const columns = without("Endpoint", deliveryColumns);
  const none = empty(
    "delivery",
    "Nothing sent yet",
    "Deliveries appear here once a matching event comes in. A test checks the URL right away.",
  );
  const filter = { endpoint_id: endpoint.id };
  return [
    heading(endpointName(endpoint), {
      back: ["Endpoints", "/endpoints"],
      badge: badge(endpoint.health.status),
      about: h("code", endpoint.url),
      actions: can.write() && endpointActions(endpoint),
    }),
    trouble(endpoint),
    card(settings(endpoint)),
    section("Recent deliveries", deliveries.length ? table(columns, deliveries) : none, [
      linkButton("Dead letters", "/dead-letters", filter),
      linkButton("All deliveries", "/deliveries", filter),
    ]),
  ];
}

/** @param {Endpoint} endpoint */
function trouble({ health, disabled_reason }) {
  if (health.status === "healthy") return null;
  const title = health.reason ?? disabled_reason ?? `This endpoint is ${health.status}.`;
  const error = health.consecutive_failures > 0 && health.last_error;
  const failures = error && !title.includes(error) && `Last error: ${error}`;
  return notice(health.status === "failing" ? "bad" : "warn", title, failures);
}

/** @param {Endpoint} endpoint */
function settings(endpoint) {
  const { rate_limit } = endpoint;
  return facts({
    Id: h("code", endpoint.id),
    Description: endpointNote(endpoint),
    Forwards: sourceLink(endpoint),
    "Event types": subscriptions(endpoint),
    Filter: endpoint.filter != null && h("code", JSON.stringify(endpoint.filter)),
    Format: endpoint.format,
    "Public key": endpoint.public_key && h("code", endpoint.public_key),
    Retries: describeRetry(endpoint.retry),
    "Also retried": endpoint.retry_statuses.join(", "),
    Timeout: `${endpoint.timeout_seconds} s`,
    Pace: [
      `${endpoint.max_concurrency} at once`,
      rate_limit && `${rate_limit} a second`,
      endpoint.ordered && "in order",
    ]
      .filter(Boolean)
      .join(", "),
    "Extra headers": Object.keys(endpoint.headers).join(", "),
    "URL password": endpoint.has_credentials && "Stored",
    Created: moment(endpoint.created_at),
  });
}

/** @param {Retry} retry */
function describeRetry(retry) {
  if (typeof retry === "string") return POLICIES[retry] ?? retry;
  return `${plural(retry.max_attempts, "attempt")}, ${span(retry.base_delay_seconds)} to ${span(retry.max_delay_seconds)} apart`;
}
