-- The same as the SQLite migration, whose comments explain it.

CREATE TABLE attempt_requests (
    delivery bigint NOT NULL,
    round bigint NOT NULL,
    number bigint NOT NULL,
    request bytea NOT NULL,
    PRIMARY KEY (delivery, round, number)
);

ALTER TABLE queue ADD COLUMN leased_at bigint;
CREATE INDEX queue_by_lease ON queue (due_at) WHERE leased_at IS NOT NULL;

ALTER TABLE keys ADD COLUMN endpoint bigint;
CREATE INDEX keys_by_endpoint ON keys (endpoint) WHERE endpoint IS NOT NULL;
