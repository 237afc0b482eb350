-- The same tables and columns as the SQLite schema, whose comments explain them.

CREATE TABLE meta (
    name text PRIMARY KEY,
    value bytea NOT NULL
);

CREATE SEQUENCE config_ids;
CREATE SEQUENCE endpoint_ids;
CREATE SEQUENCE source_ids;
CREATE SEQUENCE message_ids;
CREATE SEQUENCE event_ids;
CREATE SEQUENCE dead_letter_ids;

CREATE TABLE tenants (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL UNIQUE,
    name text,
    egress_allow text NOT NULL,
    version bigint NOT NULL,
    erasing boolean NOT NULL,
    created_at bigint NOT NULL
);

CREATE TABLE keys (
    id bigint PRIMARY KEY,
    salt bigint NOT NULL,
    hash bytea NOT NULL UNIQUE,
    tenant_id text COLLATE "C",
    scope text NOT NULL,
    name text,
    parent bigint,
    expires_at bigint,
    created_at bigint NOT NULL
);
CREATE INDEX keys_by_tenant ON keys (tenant_id, id);
CREATE INDEX keys_by_expiry ON keys (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE sources (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    name text NOT NULL,
    active boolean NOT NULL,
    settings text NOT NULL,
    sealed bytea NOT NULL,
    created_at bigint NOT NULL
);
CREATE INDEX sources_by_tenant ON sources (tenant_id, id);

CREATE TABLE endpoints (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    endpoint_id text COLLATE "C" NOT NULL,
    source bigint,
    active boolean NOT NULL,
    disabled_reason text,
    settings text NOT NULL,
    sealed bytea NOT NULL,
    health_epoch bigint NOT NULL DEFAULT 0,
    failures bigint NOT NULL DEFAULT 0,
    failing_since bigint,
    last_failure_at bigint,
    last_error text,
    created_at bigint NOT NULL,
    UNIQUE (endpoint_id, tenant_id)
);
CREATE INDEX endpoints_by_tenant ON endpoints (tenant_id, id);
CREATE INDEX endpoints_failing ON endpoints (tenant_id, id) WHERE failures > 0;

CREATE TABLE messages (
    id bigint PRIMARY KEY,
    salt bigint NOT NULL,
    tenant_id text COLLATE "C" NOT NULL,
    event_type text COLLATE "C" NOT NULL,
    job_id text COLLATE "C",
    occurred_at bigint,
    ordering_key text COLLATE "C",
    deliver_at bigint,
    outboxed_at bigint,
    idempotency_key bytea,
    created_at bigint NOT NULL,
    size bigint NOT NULL,
    data bytea NOT NULL
);
CREATE INDEX messages_by_tenant ON messages (tenant_id, id);
CREATE INDEX messages_by_type ON messages (event_type, tenant_id, id);
CREATE INDEX messages_by_job ON messages (job_id, id) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX messages_by_key ON messages (idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE events (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    source bigint NOT NULL,
    event_id text COLLATE "C",
    event_type text COLLATE "C",
    created_at bigint NOT NULL,
    size bigint NOT NULL,
    headers text NOT NULL,
    body bytea NOT NULL
);
CREATE INDEX events_by_tenant ON events (tenant_id, id);
CREATE INDEX events_by_source ON events (source, id);
CREATE INDEX events_by_type ON events (event_type, tenant_id, id);
CREATE INDEX events_by_event_id ON events (event_id);

CREATE TABLE receipts (
    source bigint NOT NULL,
    digest bytea NOT NULL,
    event bigint NOT NULL,
    PRIMARY KEY (source, digest)
);

CREATE TABLE deliveries (
    id bigint PRIMARY KEY,
    salt bigint NOT NULL,
    tenant_id text COLLATE "C" NOT NULL,
    endpoint bigint NOT NULL,
    message bigint,
    event bigint,
    event_type text COLLATE "C",
    size bigint NOT NULL,
    round bigint NOT NULL DEFAULT 1,
    ended_as text,
    created_at bigint NOT NULL
);
CREATE INDEX deliveries_by_tenant ON deliveries (tenant_id, id);
CREATE INDEX deliveries_by_type ON deliveries (event_type, tenant_id, id);
CREATE INDEX deliveries_by_endpoint ON deliveries (endpoint, id);
CREATE INDEX deliveries_by_message ON deliveries (message) WHERE message IS NOT NULL;
CREATE INDEX deliveries_by_event ON deliveries (event) WHERE event IS NOT NULL;
CREATE INDEX deliveries_unsuccessful ON deliveries (ended_as, tenant_id, id) WHERE ended_as IS NOT NULL;

CREATE TABLE queue (
    delivery bigint PRIMARY KEY,
    endpoint bigint NOT NULL,
    round bigint NOT NULL,
    tries bigint NOT NULL DEFAULT 0,
    spent bigint NOT NULL DEFAULT 0,
    due_at bigint NOT NULL,
    ordering_key text COLLATE "C",
    held boolean NOT NULL
) WITH (vacuum_truncate = false); -- truncating would lock out every commit
CREATE INDEX queue_by_lane ON queue (held, endpoint, due_at, delivery);
CREATE INDEX queue_by_key ON queue (endpoint, ordering_key, held, delivery) WHERE ordering_key IS NOT NULL;

CREATE TABLE attempts (
    delivery bigint NOT NULL,
    round bigint NOT NULL,
    number bigint NOT NULL,
    started_at bigint NOT NULL,
    duration_ms bigint NOT NULL,
    http_status bigint,
    error text,
    probe boolean NOT NULL,
    response bytea NOT NULL,
    PRIMARY KEY (delivery, round, number)
);

CREATE TABLE dead_letters (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    endpoint bigint NOT NULL,
    delivery bigint NOT NULL,
    attempts bigint NOT NULL,
    last_error text NOT NULL,
    last_http_status bigint,
    replayed boolean NOT NULL,
    created_at bigint NOT NULL
);
CREATE INDEX dead_letters_by_tenant ON dead_letters (tenant_id, id);
CREATE INDEX dead_letters_by_state ON dead_letters (replayed, tenant_id, id);
CREATE INDEX dead_letters_by_endpoint ON dead_letters (endpoint, id);
CREATE INDEX dead_letters_by_delivery ON dead_letters (delivery);

CREATE TABLE outbox (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    event_type text NOT NULL,
    job_id text,
    occurred_at bigint,
    ordering_key text,
    deliver_at bigint,
    idempotency_key bytea UNIQUE,
    created_at bigint NOT NULL,
    data bytea NOT NULL
) WITH (vacuum_truncate = false);

CREATE TABLE rejections (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    source bigint NOT NULL,
    http_status bigint NOT NULL,
    code text NOT NULL,
    reason text NOT NULL,
    created_at bigint NOT NULL
);
CREATE INDEX rejections_by_source ON rejections (source, id);

CREATE TABLE activity (
    tenant_id text COLLATE "C" NOT NULL,
    minute bigint NOT NULL,
    published bigint NOT NULL,
    received bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    dead bigint NOT NULL,
    duration_ms bigint NOT NULL,
    PRIMARY KEY (minute, tenant_id)
);

-- A node gets a new id each time it joins, so the id also fences what an earlier life still writes.
CREATE TABLE nodes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    -- It is finishing its attempts, and takes no more endpoints.
    leaving boolean NOT NULL DEFAULT FALSE
);

-- The one node that may send for an endpoint.
CREATE TABLE leases (
    endpoint bigint PRIMARY KEY,
    node bigint NOT NULL REFERENCES nodes ON DELETE CASCADE
);
CREATE INDEX leases_by_node ON leases (node);

-- Publishes inside the caller's transaction. Its checks are those of POST /messages.
CREATE FUNCTION publish(
    tenant text,
    event_type text,
    data json,
    job_id text DEFAULT NULL,
    ordering_key text DEFAULT NULL,
    idempotency_key text DEFAULT NULL,
    occurred_at timestamptz DEFAULT NULL,
    deliver_at timestamptz DEFAULT NULL
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = hookgate, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    bytes bytea := convert_to(btrim(data::text, E' \t\r\n'), 'UTF8');
    max_data bigint := (SELECT convert_from(value, 'UTF8') FROM meta WHERE name = 'max_publish_bytes');
    max_name bigint := (SELECT convert_from(value, 'UTF8') FROM meta WHERE name = 'max_name_bytes');
    occurred_ms bigint;
    deliver_ms bigint;
    digest bytea;
    argument record;
    same boolean;
BEGIN
    tenant := btrim(tenant, E' \t\r\n');
    event_type := btrim(event_type, E' \t\r\n');
    job_id := btrim(job_id, E' \t\r\n');
    ordering_key := btrim(ordering_key, E' \t\r\n');
    idempotency_key := btrim(idempotency_key, E' \t\r\n');

    IF NOT EXISTS (SELECT FROM tenants t WHERE t.tenant_id = tenant AND NOT t.erasing) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('tenant: there is no tenant %L', tenant);
    END IF;
    IF event_type IS NULL OR event_type COLLATE "C" !~ '^[A-Za-z0-9_:/-]+([.][A-Za-z0-9_:/-]+)*$' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'event_type: must be a dotted name such as invoice.paid';
    END IF;
    IF lower(event_type COLLATE "C") LIKE 'hookgate.%' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'event_type: names under hookgate. are reserved';
    END IF;
    IF data IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'data: is required';
    END IF;
    IF length(bytes) > max_data THEN
        RAISE program_limit_exceeded USING MESSAGE = format('data: is over the limit of %s bytes', max_data);
    END IF;
    FOR argument IN
        SELECT * FROM (VALUES ('event_type', event_type), ('job_id', job_id), ('ordering_key', ordering_key),
                              ('idempotency_key', idempotency_key)) AS a (name, value)
        WHERE a.value = '' OR a.value COLLATE "C" ~ '[[:cntrl:]]' OR length(convert_to(a.value, 'UTF8')) > max_name
    LOOP
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s: must be 1 to %s bytes, without control characters', argument.name, max_name);
    END LOOP;
    FOR argument IN
        SELECT * FROM (VALUES ('occurred_at', occurred_at), ('deliver_at', deliver_at)) AS a (name, value)
        WHERE a.value NOT BETWEEN '0001-01-01 00:00Z' AND '9999-12-30 00:00Z'
    LOOP
        RAISE invalid_parameter_value USING MESSAGE = format('%s: must be in the years 1 to 9999', argument.name);
    END LOOP;

    occurred_ms := floor(extract(epoch FROM occurred_at) * 1000);
    deliver_ms := floor(extract(epoch FROM deliver_at) * 1000);
    digest := substr(sha256(convert_to(tenant || E'\n' || idempotency_key, 'UTF8')), 1, 16);
    LOOP
        IF digest IS NOT NULL THEN
            SELECT (e.event_type, e.job_id, e.occurred_at, e.ordering_key, e.deliver_at, e.data) IS NOT DISTINCT FROM
                   (event_type, job_id, occurred_ms, ordering_key, deliver_ms, bytes) INTO same
            FROM (SELECT m.event_type, m.job_id, m.occurred_at, m.ordering_key, m.deliver_at, m.data
                  FROM messages m WHERE m.idempotency_key = digest
                  UNION ALL
                  SELECT o.event_type, o.job_id, o.occurred_at, o.ordering_key, o.deliver_at, o.data
                  FROM outbox o WHERE o.idempotency_key = digest) e;
            IF same THEN
                RETURN;
            ELSIF NOT same THEN
                RAISE unique_violation USING MESSAGE = 'idempotency_key: was already used for other content';
            END IF;
        END IF;
        INSERT INTO outbox (tenant_id, event_type, job_id, occurred_at, ordering_key, deliver_at,
                            idempotency_key, created_at, data)
        VALUES (tenant, event_type, job_id, occurred_ms, ordering_key, deliver_ms,
                digest, floor(extract(epoch FROM clock_timestamp()) * 1000), bytes)
        ON CONFLICT DO NOTHING;
        -- Otherwise another transaction has just taken the key: compare with what it wrote.
        EXIT WHEN FOUND;
    END LOOP;
    PERFORM pg_notify('hookgate', 'outbox');
END
$$;

-- Calling it takes one grant, of EXECUTE. USAGE on the schema opens no table, and could not be the
-- guard: a read-only role has it through pg_read_all_data.
REVOKE EXECUTE ON FUNCTION publish FROM PUBLIC;
GRANT USAGE ON SCHEMA hookgate TO PUBLIC;
