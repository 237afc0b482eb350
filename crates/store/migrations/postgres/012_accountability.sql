-- The same as the SQLite migration, whose comments explain it.

ALTER TABLE message_payloads ADD COLUMN sealed boolean NOT NULL DEFAULT FALSE;
ALTER TABLE event_payloads ADD COLUMN sealed boolean NOT NULL DEFAULT FALSE;
ALTER TABLE events ADD COLUMN sealed_headers bytea;
ALTER TABLE attempts ADD COLUMN sealed_response bytea;

CREATE SEQUENCE audit_ids;
CREATE TABLE audit (
    id bigint PRIMARY KEY,
    tenant bigint NOT NULL,
    action text COLLATE "C" NOT NULL,
    target bytea NOT NULL,
    actor bytea NOT NULL,
    created_at bigint NOT NULL,
    sealed bytea NOT NULL
);
CREATE INDEX audit_by_tenant ON audit (tenant, id);
CREATE INDEX audit_by_action ON audit (action, id);
CREATE INDEX audit_by_target ON audit (target, id);
CREATE INDEX audit_by_actor ON audit (actor, id);

CREATE TABLE erased_keys (
    digest bytea PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    message bigint NOT NULL,
    salt bigint NOT NULL,
    created_at bigint NOT NULL
);
CREATE INDEX erased_keys_by_time ON erased_keys (created_at);
CREATE INDEX erased_keys_by_tenant ON erased_keys (tenant_id);

ALTER TABLE keys ADD COLUMN last_used_at bigint;

ALTER TABLE sessions ADD COLUMN person bytea;

ALTER TABLE sources ADD COLUMN erasing boolean NOT NULL DEFAULT FALSE;
ALTER TABLE sources ADD COLUMN slug text COLLATE "C";
CREATE UNIQUE INDEX sources_by_slug ON sources (slug, tenant_id) WHERE slug IS NOT NULL;

ALTER TABLE message_extras ADD COLUMN traceparent text;
