-- The same as the SQLite migration, whose comments explain it.

ALTER TABLE attempts
    ADD COLUMN endpoint_version bigint, ADD COLUMN node_settings bigint, ADD COLUMN address bytea;

CREATE TABLE endpoint_versions (
    endpoint bigint NOT NULL,
    version bigint NOT NULL,
    tenant_id text COLLATE "C" NOT NULL,
    settings text NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (endpoint, version)
);
CREATE INDEX endpoint_versions_by_tenant ON endpoint_versions (tenant_id);

INSERT INTO endpoint_versions SELECT id, 1, tenant_id, settings, sealed FROM endpoints
WHERE EXISTS (SELECT 1 FROM meta WHERE name = 'urls are sealed');

CREATE TABLE node_settings (
    id bigint PRIMARY KEY,
    header_prefix text NOT NULL,
    user_agent text NOT NULL
);
