import { badge, link, metadataLabel, moment, sourceLink } from "../components/labels.js";
import { card, empty, facts, heading, linkButton, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { table, without } from "../components/table.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { endpointName, endpointNote } from "../lib/format.js";
import { historySection, loadHistory } from "./audit.js";
import { connection, expiryNotice } from "./connection.js";
import { deliveryColumns } from "./deliveries.js";
import { endpointActions } from "./endpoint-actions.js";
import { subscriptions } from "./endpoints.js";
import { ENVELOPES, FORMATS } from "./formats.js";
import { POLLED, pollingGuide } from "./polling.js";
import { describeRetry, RETRY_ON } from "./retries.js";
import { overlapNotice } from "./secrets.js";
import { transformEditor } from "./transform-editor.js";
import { verification } from "./verification.js";

const RECENT = 10;

/** @param {Visit} visit */
export function endpointPage(visit) {
  if (visit.query.view === "transform") return transformEditor(visit);
  const { id } = visit;
  const load = () =>
    Promise.all([
      visit.api.get(path`/endpoints/${id}`),
      visit.api.list("/deliveries", { endpoint_id: id, limit: RECENT }),
      loadHistory(visit, "endpoint"),
    ]);
  return live(visit, {
    everyMs: 3000,
    load,
    draw: ([endpoint, recent, changes]) => [
      view(visit, endpoint, recent.items),
      historySection(visit, changes),
    ],
  });
}

/** @param {Visit} visit @param {Endpoint} endpoint @param {Delivery[]} deliveries */
function view(visit, endpoint, deliveries) {
  const columns = without("Endpoint", deliveryColumns);
  const none = empty(
    "delivery",
    "Nothing sent yet",
    `Deliveries appear here once a matching event comes in.${endpoint.url ? " A test checks the URL right away." : ""}`,
  );
  const actions = endpointActions(visit, endpoint);
  const filter = { endpoint_id: endpoint.id };
  return [
    heading(endpointName(endpoint), {
      back: ["Endpoints", visit.href("/endpoints")],
      badge: badge(endpoint.health.status),
      about: endpoint.url ? h("code", endpoint.url) : POLLED,
      actions: actions.heading,
    }),
    trouble(visit, endpoint),
    expiryNotice(endpoint),
    overlapNotice(visit, endpoint, visit.can.write),
    section("Recent deliveries", deliveries.length ? table(visit, columns, deliveries) : none, [
      linkButton(visit, "Dead letters", "/dead-letters", filter),
      linkButton(visit, "All deliveries", "/deliveries", filter),
    ]),
    section("Settings", card(settings(visit, endpoint)), actions.settings),
    endpoint.kind === "poll"
      ? pollingGuide(visit, actions.secret)
      : [connection(visit, endpoint), verification(visit, endpoint, actions.secret)],
  ];
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function trouble(visit, { health, disabled_reason }) {
  if (health.status === "healthy") return null;
  const title = health.reason ?? disabled_reason ?? `This endpoint is ${health.status}.`;
  const error = health.consecutive_failures > 0 && health.last_error;
  const failures = error && !title.includes(error) && `Last error: ${error}`;
  const holder =
    health.held && link(visit, "See the scheduled delivery", path`/deliveries/${health.held.delivery_id}`);
  return notice(health.status === "failing" ? "bad" : "warn", title, failures || holder);
}

/** @param {Visit} visit @param {Endpoint} endpoint */
function settings(visit, endpoint) {
  return facts({
    Id: h("code", endpoint.id),
    Uid: endpoint.uid !== endpoint.id && endpoint.uid,
    Description: endpointNote(endpoint),
    Forwards: sourceLink(endpoint, visit),
    "Event types": subscriptions(endpoint),
    Channels: endpoint.channels.join(", "),
    Filter: endpoint.filter != null && h("code", JSON.stringify(endpoint.filter)),
    Order: endpoint.ordered && "One at a time for each key",
    Retries: describeRetry(endpoint.retry),
    ...(endpoint.kind === "http" && requestSettings(endpoint)),
    Metadata: !visit.isPortal && metadataLabel(endpoint.metadata),
    Created: moment(endpoint.created_at),
    Changed: endpoint.updated_at !== endpoint.created_at && moment(endpoint.updated_at),
  });
}

/** @param {Endpoint} endpoint */
const requestSettings = (endpoint) => ({
  "Retried on": RETRY_ON[endpoint.retry_on],
  "Also retried": endpoint.retry_statuses.join(", "),
  Format: FORMATS[endpoint.format],
  Scheme: endpoint.custom && h("code", JSON.stringify(endpoint.custom, null, 1)),
  Body: endpoint.source_id === null && !endpoint.transform && ENVELOPES[`${endpoint.envelope}`],
  "Query string": endpoint.source_id !== null && (endpoint.forward_query ? "Forwarded" : "Not forwarded"),
  "Public key": endpoint.public_key && h("code", endpoint.public_key),
  Timeout: `${endpoint.timeout_seconds} s`,
  Pace: [`${endpoint.max_concurrency} at once`, endpoint.rate_limit && `, ${endpoint.rate_limit} a second`],
  "Extra headers": Object.keys(endpoint.headers).join(", "),
  Trace: endpoint.propagate_trace && "Passed on",
  "URL password": endpoint.has_credentials && "Stored",
});
