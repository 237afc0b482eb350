// The API's objects, as far as the pages read them, and the types that the pages share.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | null | undefined>;
type Tone = "good" | "warn" | "bad" | "info" | "plain";

type Visit = import("./lib/visit.js").Visit;

/** Part of a list, and the way to its next part. */
interface Page<T> {
  items: T[];
  next: (() => Promise<Page<T>>) | null;
}

/** Who the pages act as: the holder of a portal link, or else of the sign-in cookie. */
interface Session {
  caller: Caller;
  link?: PortalLink;
  /** Called when the server stops accepting the caller. */
  onEnd: () => void;
}

/** A link to one tenant's portal. Renewing it replaces the token. */
interface PortalLink {
  token: string;
}

interface Route {
  path: string;
  page: (visit: Visit) => Child | Promise<Child>;
  menu?: { label: string; icon: string; group?: string };
}

interface Caller {
  kind: "admin" | "key" | "portal";
  tenant_id: string | null;
  scope: "publish" | "read" | "manage";
  all_tenants: boolean;
  public_url: string;
  version: string;
}

interface Tenant {
  id: string;
  name: string | null;
  egress_allow: string[];
  created_at: string;
}

interface Task {
  id: string;
  tenant_id: string | null;
  kind: string;
  status: "running" | "finished" | "failed";
  done: number;
  error: string | null;
  created_at: string;
  finished_at: string | null;
}

interface Key {
  id: string;
  tenant_id: string | null;
  scope: string;
  all_tenants: boolean;
  name: string | null;
  made_by: { id: string; name: string | null } | null;
  created_at: string;
}

type Retry = string | { max_attempts: number; base_delay_seconds: number; max_delay_seconds: number };

interface Endpoint {
  id: string;
  tenant_id: string;
  url: string;
  has_credentials: boolean;
  description: string | null;
  active: boolean;
  disabled_reason: string | null;
  events: string[];
  format: string;
  public_key: string | null;
  retry: Retry;
  retry_on: "transient" | "any";
  retry_statuses: number[];
  timeout_seconds: number;
  max_concurrency: number;
  rate_limit: number | null;
  ordered: boolean;
  paused: boolean;
  headers: Record<string, string>;
  filter: unknown;
  source_id: number | null;
  forward_query: boolean;
  overlap_until: string | null;
  created_at: string;
  secret?: string;
  health: {
    status: string;
    reason: string | null;
    consecutive_failures: number;
    failing_since: string | null;
    last_error: string | null;
  };
}

interface Message {
  id: string;
  tenant_id: string;
  event_type: string;
  job_id: string;
  timestamp: string;
  ordering_key: string | null;
  deliver_at: string | null;
  created_at: string;
  data: unknown;
}

interface Delivery {
  id: string;
  tenant_id: string;
  endpoint_id: string;
  message_id: string | null;
  source_event_id: number | null;
  event_type: string;
  status: "pending" | "succeeded" | "dead" | "cancelled";
  next_attempt_at: string | null;
  held: boolean;
  created_at: string;
  attempt_count: number;
  last_http_status: number | null;
  last_error: string | null;
}

interface Attempt {
  at: string;
  duration_ms: number;
  http_status: number | null;
  error: string | null;
  response: string | null;
  location: string | null;
  probe: boolean;
  id: string;
  trigger: "scheduled" | "manual" | null;
  url: string | null;
  address: string | null;
  request: { headers: Record<string, string>; body_sha256: string } | null;
}

interface DeliveryDetail extends Delivery {
  attempts: Attempt[];
  earlier_bodies: Record<string, string>;
  request: { url: string; headers: Record<string, string>; body: string } | null;
  explanation: { happened: string; next: string | null };
}

interface DeadLetter {
  id: string;
  tenant_id: string;
  endpoint_id: string;
  delivery_id: string;
  event_type: string;
  attempts: number;
  last_error: string;
  last_http_status: number | null;
  failed_at: string;
  replayed: boolean;
}

interface Source {
  id: number;
  tenant_id: string;
  name: string;
  active: boolean;
  provider: string;
  tolerance_seconds: number | null;
  custom: Record<string, unknown> | null;
  has_secret: boolean;
  overlap_until: string | null;
  url: string;
  held: number;
  health: { status: "healthy" | "failing"; reason: string | null; failing_since: string | null };
  created_at: string;
}

interface SourceEvent {
  id: number;
  tenant_id: string;
  source_id: number;
  event_id: string;
  event_type: string;
  payload: string;
  query: string | null;
  received_at: string;
  imported: boolean;
  headers: Record<string, string>;
  deliveries: Delivery[];
}

interface Rejection {
  at: string;
  http_status: number;
  code: string;
  reason: string;
}

interface Step {
  at: string;
  published: number;
  received: number;
  succeeded: number;
  failed: number;
  dead: number;
  mean_duration_ms: number | null;
}

interface Overview {
  step_seconds: number;
  series: Step[];
  backlog: { pending: number; oldest_due_seconds: number | null };
  dead_letters: number;
  attention: Endpoint[];
  failing_sources: Source[];
}

/** Source text access, which TypeScript's library does not describe yet. */
interface JSON {
  rawJSON(text: string): unknown;
  parse(text: string, reviver: (key: string, value: unknown, context?: { source?: string }) => unknown): any;
}
