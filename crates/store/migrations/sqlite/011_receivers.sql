-- What a transformed attempt sent, sealed. Any other request can be built again from its settings.
-- It is apart from `attempts`, which has no rowid, and so would give each wide row a page of its own.
CREATE TABLE attempt_requests (
    delivery INTEGER NOT NULL,
    round INTEGER NOT NULL,
    number INTEGER NOT NULL,
    request BLOB NOT NULL,
    PRIMARY KEY (delivery, round, number)
) STRICT;

-- When a polling worker took the delivery. Its `due_at` is then the end of that lease.
ALTER TABLE queue ADD COLUMN leased_at INTEGER;
CREATE INDEX queue_by_lease ON queue (due_at) WHERE leased_at IS NOT NULL;

-- A poll endpoint's token is a key with the scope `poll`.
ALTER TABLE keys ADD COLUMN endpoint INTEGER;
CREATE INDEX keys_by_endpoint ON keys (endpoint) WHERE endpoint IS NOT NULL;
