-- What an attempt sent is worked out when it is read, from the two rows below that it refers to.
-- Earlier attempts keep NULL in the new columns, so that no large table is rewritten.
ALTER TABLE attempts ADD COLUMN endpoint_version INTEGER;
ALTER TABLE attempts ADD COLUMN node_settings INTEGER;
-- The receiver's IP address, as 4 or 16 bytes.
ALTER TABLE attempts ADD COLUMN address BLOB;

-- An endpoint's `settings` and `sealed`, as they were after each change.
CREATE TABLE endpoint_versions (
    endpoint INTEGER NOT NULL,
    version INTEGER NOT NULL,
    tenant_id TEXT NOT NULL,
    settings TEXT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (endpoint, version)
) STRICT;
CREATE INDEX endpoint_versions_by_tenant ON endpoint_versions (tenant_id);

-- An endpoint whose URL is not sealed yet gets its first version when the server seals it.
INSERT INTO endpoint_versions SELECT id, 1, tenant_id, settings, sealed FROM endpoints
WHERE EXISTS (SELECT 1 FROM meta WHERE name = 'urls are sealed');

-- What a node adds to every request. There is one row for each combination that was ever used.
CREATE TABLE node_settings (
    id INTEGER PRIMARY KEY,
    header_prefix TEXT NOT NULL,
    user_agent TEXT NOT NULL
) STRICT;
