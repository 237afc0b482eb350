-- The same as the SQLite migration, whose comments explain it.

ALTER TABLE tenants
    ADD COLUMN lasting_id text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN uid text COLLATE "C",
    ADD COLUMN settings text NOT NULL DEFAULT '{}',
    ADD COLUMN search_text text NOT NULL DEFAULT '',
    ADD COLUMN updated_at bigint NOT NULL DEFAULT 0;
UPDATE tenants SET updated_at = created_at,
    lasting_id = CASE WHEN substr(tenant_id, 1, 4) = 'app_' THEN tenant_id
        ELSE 'app_' || right(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 24) END,
    uid = CASE WHEN substr(tenant_id, 1, 4) <> 'app_' AND NOT erasing THEN tenant_id END;
CREATE UNIQUE INDEX tenants_by_lasting_id ON tenants (lasting_id);
CREATE UNIQUE INDEX tenants_by_uid ON tenants (uid);

ALTER TABLE endpoints
    ADD COLUMN lasting_id text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN uid text COLLATE "C",
    ADD COLUMN search_text text NOT NULL DEFAULT '',
    ADD COLUMN updated_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN paused boolean NOT NULL DEFAULT FALSE,
    ADD COLUMN erasing boolean NOT NULL DEFAULT FALSE;
UPDATE endpoints SET updated_at = created_at,
    lasting_id = CASE WHEN substr(endpoint_id, 1, 3) = 'ep_' THEN endpoint_id
        ELSE 'ep_' || right(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 24) END,
    uid = CASE WHEN substr(endpoint_id, 1, 3) <> 'ep_' THEN endpoint_id END;
CREATE UNIQUE INDEX endpoints_by_lasting_id ON endpoints (lasting_id, tenant_id);
CREATE UNIQUE INDEX endpoints_by_uid ON endpoints (uid, tenant_id);

ALTER TABLE sources
    ADD COLUMN search_text text NOT NULL DEFAULT '',
    ADD COLUMN updated_at bigint NOT NULL DEFAULT 0;
UPDATE sources SET updated_at = created_at;

ALTER TABLE keys
    ADD COLUMN create_tenants boolean NOT NULL DEFAULT FALSE,
    ADD COLUMN feature_flags text NOT NULL DEFAULT '';

CREATE TABLE message_extras (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    uid text COLLATE "C",
    channels text NOT NULL,
    tags text NOT NULL,
    content_type text,
    is_text boolean NOT NULL,
    only_for bigint
);
CREATE UNIQUE INDEX message_extras_by_uid ON message_extras (uid, tenant_id) WHERE uid IS NOT NULL;

CREATE TABLE event_types (
    name text COLLATE "C" PRIMARY KEY,
    archived boolean NOT NULL,
    details text NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);

CREATE TABLE first_results (
    digest bytea PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    sealed bytea NOT NULL,
    created_at bigint NOT NULL
);
CREATE INDEX first_results_by_subject ON first_results (tenant_id, subject);
CREATE INDEX first_results_by_age ON first_results (created_at);
