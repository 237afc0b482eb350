-- What a transformed attempt sent, sealed. Any other request can be built again from its settings.
ALTER TABLE attempts ADD COLUMN request BLOB;

-- When a polling worker took the delivery. Its `due_at` is then the end of that lease.
ALTER TABLE queue ADD COLUMN leased_at INTEGER;
CREATE INDEX queue_by_lease ON queue (due_at) WHERE leased_at IS NOT NULL;

-- A poll endpoint's token is a key with the scope `poll`.
ALTER TABLE keys ADD COLUMN endpoint INTEGER;
CREATE INDEX keys_by_endpoint ON keys (endpoint) WHERE endpoint IS NOT NULL;
