-- The same as the SQLite migration, whose comments explain it.

-- Hookgate compresses large payloads itself, and a row that fits in a page is quickest left there.
CREATE TABLE message_payloads (
    id bigint NOT NULL,
    compressed boolean NOT NULL,
    data bytea NOT NULL
) WITH (toast_tuple_target = 8160);
INSERT INTO message_payloads SELECT id, FALSE, data FROM messages;
ALTER TABLE message_payloads ADD PRIMARY KEY (id), ALTER COLUMN data SET STORAGE EXTERNAL;

CREATE TABLE event_payloads (
    id bigint NOT NULL,
    compressed boolean NOT NULL,
    data bytea NOT NULL
) WITH (toast_tuple_target = 8160);
INSERT INTO event_payloads SELECT id, FALSE, body FROM events;
ALTER TABLE event_payloads ADD PRIMARY KEY (id), ALTER COLUMN data SET STORAGE EXTERNAL;

-- A change of type rewrites the table, which gives the payloads' room back.
CREATE FUNCTION count_first_deliveries(bigint, bigint) RETURNS bigint LANGUAGE sql STABLE AS
    'SELECT count(*) FROM hookgate.deliveries WHERE message = $1 AND message IS NOT NULL AND created_at = $2';
ALTER TABLE messages RENAME COLUMN data TO digest;
ALTER TABLE messages ADD COLUMN targets bigint;
ALTER TABLE messages
    ALTER COLUMN digest TYPE bytea USING substr(sha256(digest), 1, 16),
    ALTER COLUMN targets TYPE bigint USING
        CASE WHEN idempotency_key IS NOT NULL THEN count_first_deliveries(id, created_at) END;
DROP FUNCTION count_first_deliveries;

ALTER TABLE events RENAME COLUMN body TO digest;
ALTER TABLE events ALTER COLUMN digest TYPE bytea USING substr(sha256(digest), 1, 16);

CREATE TABLE fan_outs (
    id bigint PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL,
    event bigint,
    version bigint NOT NULL,
    targets bytea NOT NULL
) WITH (vacuum_truncate = false);
CREATE INDEX fan_outs_by_tenant ON fan_outs (tenant_id, id);
CREATE INDEX fan_outs_by_event ON fan_outs (event) WHERE event IS NOT NULL;

CREATE INDEX outbox_by_tenant ON outbox (tenant_id, id);

ALTER TABLE tenants ADD COLUMN routes_valid_from bigint NOT NULL DEFAULT 0;

-- As before, but a repeat is compared by its digest.
CREATE OR REPLACE FUNCTION publish(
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
            SELECT (e.event_type, e.job_id, e.occurred_at, e.ordering_key, e.deliver_at, e.data_digest) IS NOT DISTINCT FROM
                   (event_type, job_id, occurred_ms, ordering_key, deliver_ms, substr(sha256(bytes), 1, 16)) INTO same
            FROM (SELECT m.event_type, m.job_id, m.occurred_at, m.ordering_key, m.deliver_at, m.digest AS data_digest
                  FROM messages m WHERE m.idempotency_key = digest
                  UNION ALL
                  SELECT o.event_type, o.job_id, o.occurred_at, o.ordering_key, o.deliver_at, substr(sha256(o.data), 1, 16)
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
