-- Svix's API knows a tenant or an endpoint by a `lasting_id`, such as `app_…`, and by a `uid` that
-- can change. One whose own id does not look like a lasting id gets one, and shows its id as the uid.
-- `search_text` is what the lists' `q` looks in. The server fills it in at its next start.
ALTER TABLE tenants ADD COLUMN lasting_id TEXT NOT NULL DEFAULT '';
ALTER TABLE tenants ADD COLUMN uid TEXT;
ALTER TABLE tenants ADD COLUMN settings TEXT NOT NULL DEFAULT '{}';
ALTER TABLE tenants ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
ALTER TABLE tenants ADD COLUMN updated_at INTEGER NOT NULL DEFAULT 0;
UPDATE tenants SET updated_at = created_at,
    lasting_id = CASE WHEN substr(tenant_id, 1, 4) = 'app_' THEN tenant_id ELSE 'app_' || lower(hex(randomblob(12))) END,
    uid = CASE WHEN substr(tenant_id, 1, 4) <> 'app_' AND NOT erasing THEN tenant_id END;
CREATE UNIQUE INDEX tenants_by_lasting_id ON tenants (lasting_id);
CREATE UNIQUE INDEX tenants_by_uid ON tenants (uid);

ALTER TABLE endpoints ADD COLUMN lasting_id TEXT NOT NULL DEFAULT '';
ALTER TABLE endpoints ADD COLUMN uid TEXT;
ALTER TABLE endpoints ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
ALTER TABLE endpoints ADD COLUMN updated_at INTEGER NOT NULL DEFAULT 0;
-- A copy of the setting, for the list of endpoints that need attention.
ALTER TABLE endpoints ADD COLUMN paused INTEGER NOT NULL DEFAULT FALSE;
-- It is hidden, and a task is removing its history.
ALTER TABLE endpoints ADD COLUMN erasing INTEGER NOT NULL DEFAULT FALSE;
UPDATE endpoints SET updated_at = created_at,
    lasting_id = CASE WHEN substr(endpoint_id, 1, 3) = 'ep_' THEN endpoint_id ELSE 'ep_' || lower(hex(randomblob(12))) END,
    uid = CASE WHEN substr(endpoint_id, 1, 3) <> 'ep_' THEN endpoint_id END;
CREATE UNIQUE INDEX endpoints_by_lasting_id ON endpoints (lasting_id, tenant_id);
CREATE UNIQUE INDEX endpoints_by_uid ON endpoints (uid, tenant_id);

ALTER TABLE sources ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
ALTER TABLE sources ADD COLUMN updated_at INTEGER NOT NULL DEFAULT 0;
UPDATE sources SET updated_at = created_at;

ALTER TABLE keys ADD COLUMN create_tenants INTEGER NOT NULL DEFAULT FALSE;
-- For a portal link: which flagged event types it may see, separated by spaces.
ALTER TABLE keys ADD COLUMN feature_flags TEXT NOT NULL DEFAULT '';

-- What few messages have. It is a table of its own so that the others pay nothing for it.
CREATE TABLE message_extras (
    -- The message's.
    id INTEGER PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    -- The publisher's own id for it.
    uid TEXT,
    -- Each is a list with a space before and after every name.
    channels TEXT NOT NULL,
    tags TEXT NOT NULL,
    content_type TEXT,
    -- The payload is not JSON.
    is_text INTEGER NOT NULL,
    -- An example is for this endpoint alone.
    only_for INTEGER
) STRICT;
CREATE UNIQUE INDEX message_extras_by_uid ON message_extras (uid, tenant_id) WHERE uid IS NOT NULL;

-- The catalogue. `details` is JSON.
CREATE TABLE event_types (
    name TEXT PRIMARY KEY,
    archived INTEGER NOT NULL,
    details TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

-- The sealed results of requests that had an idempotency key.
CREATE TABLE first_results (
    digest BLOB PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    -- The id of what the request made or changed.
    subject TEXT NOT NULL,
    sealed BLOB NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX first_results_by_subject ON first_results (tenant_id, subject);
CREATE INDEX first_results_by_age ON first_results (created_at);
