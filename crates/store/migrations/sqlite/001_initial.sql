-- Times are Unix milliseconds. The PostgreSQL schema has the same tables and columns.
--
-- Indexes on the large tables start with a bucket, `id >> 11`. New rows then fall on a few
-- neighbouring pages however many tenants there are, and a commit writes only those.
-- What a list filters by comes before the tenant, so that a list across tenants can use it too.

CREATE TABLE meta (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

CREATE TABLE sequences (
    name TEXT PRIMARY KEY,
    last INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
INSERT INTO sequences (name)
VALUES ('config_ids'), ('endpoint_ids'), ('source_ids'), ('message_ids'), ('event_ids'), ('dead_letter_ids');

CREATE TABLE tenants (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL UNIQUE,
    name TEXT,
    egress_allow TEXT NOT NULL,
    -- Grows with every change to the tenant, its endpoints or its sources.
    version INTEGER NOT NULL,
    erasing INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE keys (
    id INTEGER PRIMARY KEY,
    salt INTEGER NOT NULL,
    hash BLOB NOT NULL UNIQUE,
    -- NULL for a key that acts for all tenants.
    tenant_id TEXT,
    scope TEXT NOT NULL,
    name TEXT,
    -- A portal link expires, and ends with the key that made it.
    parent INTEGER,
    expires_at INTEGER,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX keys_by_tenant ON keys (tenant_id);
CREATE INDEX keys_by_expiry ON keys (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    name TEXT NOT NULL,
    active INTEGER NOT NULL,
    settings TEXT NOT NULL,
    sealed BLOB NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX sources_by_tenant ON sources (tenant_id);

CREATE TABLE endpoints (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    endpoint_id TEXT NOT NULL,
    source INTEGER,
    active INTEGER NOT NULL,
    -- Set when Hookgate itself deactivated it.
    disabled_reason TEXT,
    settings TEXT NOT NULL,
    sealed BLOB NOT NULL,
    -- Grows when health is reset, so that the outcome of an older attempt cannot undo that.
    health_epoch INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    failing_since INTEGER,
    last_failure_at INTEGER,
    last_error TEXT,
    created_at INTEGER NOT NULL,
    UNIQUE (endpoint_id, tenant_id)
) STRICT;
CREATE INDEX endpoints_by_tenant ON endpoints (tenant_id);
CREATE INDEX endpoints_failing ON endpoints (tenant_id) WHERE failures > 0;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    salt INTEGER NOT NULL,
    tenant_id TEXT NOT NULL,
    event_type TEXT NOT NULL,
    job_id TEXT,
    occurred_at INTEGER,
    ordering_key TEXT,
    deliver_at INTEGER,
    -- When it entered the outbox, if it came that way.
    outboxed_at INTEGER,
    -- A digest of the tenant and the caller's key.
    idempotency_key BLOB,
    created_at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data BLOB NOT NULL
) STRICT;
CREATE INDEX messages_by_tenant ON messages (id >> 11, tenant_id);
CREATE INDEX messages_by_type ON messages (id >> 11, event_type, tenant_id);
CREATE INDEX messages_by_job ON messages (id >> 11, job_id, tenant_id) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX messages_by_key ON messages (idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    source INTEGER NOT NULL,
    event_id TEXT,
    event_type TEXT,
    created_at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    headers TEXT NOT NULL,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX events_by_source ON events (id >> 11, tenant_id, source);
CREATE INDEX events_by_type ON events (id >> 11, event_type, tenant_id);
CREATE INDEX events_by_event_id ON events (id >> 11, event_id, tenant_id);

-- What each source has seen. It outlives the events themselves.
CREATE TABLE receipts (
    source INTEGER NOT NULL,
    digest BLOB NOT NULL,
    event INTEGER NOT NULL,
    PRIMARY KEY (source, digest)
) STRICT, WITHOUT ROWID;

-- A delivery is pending while it has a row in `queue`. After that it has succeeded, unless
-- `ended_as` says otherwise, so the usual delivery is written once and never updated.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    salt INTEGER NOT NULL,
    tenant_id TEXT NOT NULL,
    endpoint INTEGER NOT NULL,
    message INTEGER,
    event INTEGER,
    event_type TEXT,
    size INTEGER NOT NULL,
    -- Grows with each resend or replay.
    round INTEGER NOT NULL DEFAULT 1,
    ended_as TEXT,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX deliveries_by_type ON deliveries (id >> 11, event_type, tenant_id);
CREATE INDEX deliveries_by_endpoint ON deliveries (id >> 11, tenant_id, endpoint);
CREATE INDEX deliveries_by_message ON deliveries (message) WHERE message IS NOT NULL;
CREATE INDEX deliveries_by_event ON deliveries (event) WHERE event IS NOT NULL;
CREATE INDEX deliveries_unsuccessful ON deliveries (ended_as, tenant_id) WHERE ended_as IS NOT NULL;

CREATE TABLE queue (
    delivery INTEGER PRIMARY KEY,
    endpoint INTEGER NOT NULL,
    round INTEGER NOT NULL,
    -- `tries` counts the breaker's probes too; `spent` is what the retry policy sees.
    tries INTEGER NOT NULL DEFAULT 0,
    spent INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER NOT NULL,
    -- Set for ordered endpoints only. All but the first row of a key are held.
    ordering_key TEXT,
    held INTEGER NOT NULL
) STRICT;
CREATE INDEX queue_by_lane ON queue (held, endpoint, due_at);
CREATE INDEX queue_by_key ON queue (endpoint, ordering_key, held) WHERE ordering_key IS NOT NULL;

CREATE TABLE attempts (
    delivery INTEGER NOT NULL,
    round INTEGER NOT NULL,
    number INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    http_status INTEGER,
    error TEXT,
    probe INTEGER NOT NULL,
    response BLOB NOT NULL,
    PRIMARY KEY (delivery, round, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE dead_letters (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    endpoint INTEGER NOT NULL,
    delivery INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    last_error TEXT NOT NULL,
    last_http_status INTEGER,
    replayed INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX dead_letters_by_tenant ON dead_letters (tenant_id);
CREATE INDEX dead_letters_by_state ON dead_letters (replayed, tenant_id);
CREATE INDEX dead_letters_by_endpoint ON dead_letters (endpoint, tenant_id);
CREATE INDEX dead_letters_by_delivery ON dead_letters (delivery);

-- Messages that are committed but not yet matched to endpoints.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    event_type TEXT NOT NULL,
    job_id TEXT,
    occurred_at INTEGER,
    ordering_key TEXT,
    deliver_at INTEGER,
    idempotency_key BLOB UNIQUE,
    created_at INTEGER NOT NULL,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE rejections (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    http_status INTEGER NOT NULL,
    code TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX rejections_by_source ON rejections (source);

-- Counts for the console's charts. The tenant `*` holds the sum of all.
CREATE TABLE activity (
    tenant_id TEXT NOT NULL,
    minute INTEGER NOT NULL,
    published INTEGER NOT NULL,
    received INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    dead INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    PRIMARY KEY (minute, tenant_id)
) STRICT, WITHOUT ROWID;
