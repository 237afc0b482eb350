-- Payloads get tables of their own, so that they can be compressed, or dropped before their owners.
-- The rows are moved by `migrate/payloads.rs`, which then drops the two `released_` tables.

DROP INDEX messages_by_tenant;
DROP INDEX messages_by_type;
DROP INDEX messages_by_job;
DROP INDEX messages_by_key;
ALTER TABLE messages RENAME TO released_messages;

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
    -- The payload's size before compression, and the first half of its SHA-256.
    size INTEGER NOT NULL,
    digest BLOB NOT NULL,
    -- With an idempotency key: how many deliveries the first reply listed. A backfill can add more.
    targets INTEGER
) STRICT;
CREATE INDEX messages_by_tenant ON messages (id >> 11, tenant_id);
CREATE INDEX messages_by_type ON messages (id >> 11, event_type, tenant_id);
CREATE INDEX messages_by_job ON messages (id >> 11, job_id, tenant_id) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX messages_by_key ON messages (idempotency_key) WHERE idempotency_key IS NOT NULL;

DROP INDEX events_by_source;
DROP INDEX events_by_type;
DROP INDEX events_by_event_id;
ALTER TABLE events RENAME TO released_events;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    source INTEGER NOT NULL,
    event_id TEXT,
    event_type TEXT,
    created_at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    headers TEXT NOT NULL,
    digest BLOB NOT NULL
) STRICT;
CREATE INDEX events_by_source ON events (id >> 11, tenant_id, source);
CREATE INDEX events_by_type ON events (id >> 11, event_type, tenant_id);
CREATE INDEX events_by_event_id ON events (id >> 11, event_id, tenant_id);

-- Each has its owner's id. `compressed` means one zstd frame.
CREATE TABLE message_payloads (
    id INTEGER PRIMARY KEY,
    compressed INTEGER NOT NULL,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE event_payloads (
    id INTEGER PRIMARY KEY,
    compressed INTEGER NOT NULL,
    data BLOB NOT NULL
) STRICT;

-- A message or event whose deliveries are promised, but not yet written.
CREATE TABLE fan_outs (
    -- The message's id. For an event, an unused number of the same sequence.
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    event INTEGER,
    -- The tenant's version when the targets were chosen.
    version INTEGER NOT NULL,
    -- Eight bytes for each endpoint, most significant first: twice its id, plus 1 if it is ordered.
    targets BLOB NOT NULL
) STRICT;
CREATE INDEX fan_outs_by_tenant ON fan_outs (tenant_id);
CREATE INDEX fan_outs_by_event ON fan_outs (event) WHERE event IS NOT NULL;

CREATE INDEX outbox_by_tenant ON outbox (tenant_id);

-- The version at which one of its endpoints last changed `ordered`, or was deactivated.
ALTER TABLE tenants ADD COLUMN routes_valid_from INTEGER NOT NULL DEFAULT 0;
