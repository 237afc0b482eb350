-- Any key now ends with its `parent`, which starts as its maker. When the maker is revoked and its
-- keys are spared, `parent` moves up to the maker's own, and `maker` stays. NULL is the admin.
ALTER TABLE keys ADD COLUMN maker INTEGER;
ALTER TABLE keys ADD COLUMN maker_salt INTEGER;
CREATE INDEX keys_by_parent ON keys (parent) WHERE parent IS NOT NULL;

-- The tenant `default` is the operator's own, and has no portal.
DELETE FROM keys WHERE scope = 'portal' AND tenant_id = 'default';
-- A link used to stay in the table when its key was revoked.
DELETE FROM keys WHERE parent NOT IN (SELECT id FROM keys);

-- Sign-ins to the console, by the hash of their cookie.
CREATE TABLE sessions (
    hash BLOB PRIMARY KEY,
    -- The key that signed in, or NULL for the admin key.
    parent INTEGER,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_parent ON sessions (parent, expires_at);

-- The admin key, and those that it replaced. The digest is keyed, since a person may have chosen the key.
CREATE TABLE admin_keys (
    digest BLOB PRIMARY KEY,
    generated INTEGER NOT NULL,
    replaced INTEGER NOT NULL,
    -- A given key that only generated ones have replaced. It may come back.
    suspended INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The end of the wait that its receiver last asked for with Retry-After.
ALTER TABLE endpoints ADD COLUMN wait_until INTEGER;

-- Where a redirect pointed. It is sealed, since it often repeats the endpoint's URL.
ALTER TABLE attempts ADD COLUMN location BLOB;
