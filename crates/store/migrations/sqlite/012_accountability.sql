-- What an earlier release stored stays readable as it is, until a task has sealed it.
ALTER TABLE message_payloads ADD COLUMN sealed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE event_payloads ADD COLUMN sealed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN sealed_headers BLOB;
ALTER TABLE attempts ADD COLUMN sealed_response BLOB;

-- An entry outlives what it is about. So it is sealed, and is found by keyed digests.
INSERT INTO sequences (name) VALUES ('audit_ids');
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    -- The tenant's row, which no later tenant with the same id has, or 0 for the installation.
    tenant INTEGER NOT NULL,
    action TEXT NOT NULL,
    target BLOB NOT NULL,
    actor BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    sealed BLOB NOT NULL
) STRICT;
CREATE INDEX audit_by_tenant ON audit (tenant, id);
CREATE INDEX audit_by_action ON audit (action, id);
CREATE INDEX audit_by_target ON audit (target, id);
CREATE INDEX audit_by_actor ON audit (actor, id);

-- The idempotency keys and uids of erased messages, so that a retry does not bring one back.
CREATE TABLE erased_keys (
    digest BLOB PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    message INTEGER NOT NULL,
    salt INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX erased_keys_by_time ON erased_keys (created_at);
CREATE INDEX erased_keys_by_tenant ON erased_keys (tenant_id);

ALTER TABLE keys ADD COLUMN last_used_at INTEGER;

-- For single sign-on: who it is and which role they have, sealed.
ALTER TABLE sessions ADD COLUMN person BLOB;

ALTER TABLE sources ADD COLUMN erasing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sources ADD COLUMN slug TEXT;
CREATE UNIQUE INDEX sources_by_slug ON sources (slug, tenant_id) WHERE slug IS NOT NULL;

-- The W3C trace context that a message's attempts continue.
ALTER TABLE message_extras ADD COLUMN traceparent TEXT;
