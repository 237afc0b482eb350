-- The same as the SQLite migration, whose comments explain it.

CREATE SEQUENCE task_ids;
CREATE TABLE tasks (
    id bigint PRIMARY KEY,
    salt bigint NOT NULL,
    tenant_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    subject bigint,
    arguments text,
    cursor text,
    done bigint NOT NULL DEFAULT 0,
    status text NOT NULL DEFAULT 'running',
    error_code text,
    error text,
    stepped_at bigint NOT NULL DEFAULT 0,
    created_at bigint NOT NULL,
    finished_at bigint
);
CREATE INDEX tasks_by_tenant ON tasks (tenant_id, id);
CREATE INDEX tasks_by_turn ON tasks (tenant_id, stepped_at, id) WHERE status = 'running';
CREATE UNIQUE INDEX tasks_by_subject ON tasks (kind, subject) WHERE status = 'running';
CREATE INDEX tasks_by_end ON tasks (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE lane_holds (
    endpoint bigint NOT NULL,
    task bigint NOT NULL,
    PRIMARY KEY (endpoint, task)
);
CREATE INDEX lane_holds_by_task ON lane_holds (task);

CREATE TABLE activations (
    endpoint bigint NOT NULL,
    created_at bigint NOT NULL,
    PRIMARY KEY (endpoint, created_at)
);

ALTER TABLE queue ADD COLUMN position bigint;
UPDATE queue SET position = (SELECT coalesce(d.message, d.event) FROM deliveries d WHERE d.id = queue.delivery)
WHERE ordering_key IS NOT NULL;
DROP INDEX queue_by_key;
CREATE INDEX queue_by_key ON queue (endpoint, ordering_key, held, position, delivery) WHERE ordering_key IS NOT NULL;

ALTER TABLE deliveries ADD COLUMN deactivated_at bigint;
UPDATE deliveries SET deactivated_at =
    CASE WHEN (SELECT active FROM endpoints e WHERE e.id = deliveries.endpoint) THEN 0 ELSE created_at END
WHERE ended_as = 'cancelled';
CREATE INDEX deliveries_deactivated ON deliveries (endpoint, id) WHERE deactivated_at IS NOT NULL;

INSERT INTO tasks (id, salt, tenant_id, kind, subject, created_at)
SELECT nextval('task_ids'), (random() * 2 ^ 62)::bigint, tenant_id, kind, id, floor(extract(epoch FROM now()) * 1000)
FROM (
    SELECT '*' AS tenant_id, 'erase_tenant' AS kind, id FROM tenants WHERE erasing
    UNION ALL
    SELECT tenant_id, 'deactivate_endpoint', id FROM endpoints e
    WHERE NOT active AND tenant_id NOT IN (SELECT tenant_id FROM tenants WHERE erasing)
    AND EXISTS (SELECT 1 FROM queue WHERE held IN (FALSE, TRUE) AND endpoint = e.id)
) unfinished;
