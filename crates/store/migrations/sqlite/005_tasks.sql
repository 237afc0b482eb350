-- Long operations, which are done in small steps.
INSERT INTO sequences (name) VALUES ('task_ids');
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    salt INTEGER NOT NULL,
    -- `*` for the installation's own.
    tenant_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The row of what it works on, for the kinds of which only one at a time may do so.
    subject INTEGER,
    -- JSON. Both are dropped when it ends, and the cursor is NULL before the first step.
    arguments TEXT,
    cursor TEXT,
    done INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'running',
    error_code TEXT,
    error TEXT,
    stepped_at INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    finished_at INTEGER
) STRICT;
CREATE INDEX tasks_by_tenant ON tasks (tenant_id);
CREATE INDEX tasks_by_turn ON tasks (tenant_id, stepped_at) WHERE status = 'running';
CREATE UNIQUE INDEX tasks_by_subject ON tasks (kind, subject) WHERE status = 'running';
CREATE INDEX tasks_by_end ON tasks (finished_at) WHERE finished_at IS NOT NULL;

-- An endpoint sends nothing while a task is putting its queue in order.
CREATE TABLE lane_holds (
    endpoint INTEGER NOT NULL,
    task INTEGER NOT NULL,
    PRIMARY KEY (endpoint, task)
) STRICT, WITHOUT ROWID;
CREATE INDEX lane_holds_by_task ON lane_holds (task);

-- When each endpoint was last activated again, which tells a backfill which deactivations it covers.
CREATE TABLE activations (
    endpoint INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (endpoint, created_at)
) STRICT, WITHOUT ROWID;

-- The row of an ordered delivery's message or event, which is its place in the order accepted.
ALTER TABLE queue ADD COLUMN position INTEGER;
UPDATE queue SET position = (SELECT coalesce(d.message, d.event) FROM deliveries d WHERE d.id = queue.delivery)
WHERE ordering_key IS NOT NULL;
DROP INDEX queue_by_key;
CREATE INDEX queue_by_key ON queue (endpoint, ordering_key, held, position) WHERE ordering_key IS NOT NULL;

-- When a deactivation cancelled it. A backfill queues those again, but none that was cancelled by its id.
-- The cause of earlier cancellations is unknown, so a backfill takes them as it used to: 0 keeps them
-- to the time in which they were published, unless their endpoint is still inactive.
ALTER TABLE deliveries ADD COLUMN deactivated_at INTEGER;
UPDATE deliveries SET deactivated_at =
    CASE WHEN (SELECT active FROM endpoints e WHERE e.id = deliveries.endpoint) THEN 0 ELSE created_at END
WHERE ended_as = 'cancelled';
CREATE INDEX deliveries_deactivated ON deliveries (endpoint) WHERE deactivated_at IS NOT NULL;

-- The erasures and deactivations that were under way.
INSERT INTO tasks (salt, tenant_id, kind, subject, created_at)
SELECT random(), '*', 'erase_tenant', id, unixepoch() * 1000 FROM tenants WHERE erasing;
INSERT INTO tasks (salt, tenant_id, kind, subject, created_at)
SELECT random(), tenant_id, 'deactivate_endpoint', id, unixepoch() * 1000 FROM endpoints e
WHERE NOT active AND tenant_id NOT IN (SELECT tenant_id FROM tenants WHERE erasing)
AND EXISTS (SELECT 1 FROM queue WHERE held IN (FALSE, TRUE) AND endpoint = e.id);
UPDATE sequences SET last = (SELECT count(*) FROM tasks) WHERE name = 'task_ids';
