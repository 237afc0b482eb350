-- The same as the SQLite migration, whose comments explain it.

ALTER TABLE keys ADD COLUMN maker bigint, ADD COLUMN maker_salt bigint;
CREATE INDEX keys_by_parent ON keys (parent) WHERE parent IS NOT NULL;

DELETE FROM keys WHERE scope = 'portal' AND tenant_id = 'default';
DELETE FROM keys WHERE parent NOT IN (SELECT id FROM keys);

CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    parent bigint,
    expires_at bigint NOT NULL
);
CREATE INDEX sessions_by_parent ON sessions (parent, expires_at);

CREATE TABLE admin_keys (
    digest bytea PRIMARY KEY,
    generated boolean NOT NULL,
    replaced boolean NOT NULL,
    suspended boolean NOT NULL
);

ALTER TABLE endpoints ADD COLUMN wait_until bigint;

ALTER TABLE attempts ADD COLUMN location bytea;
