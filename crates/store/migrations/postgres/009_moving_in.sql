-- The same as the SQLite migration, whose comments explain it.

ALTER TABLE events ADD COLUMN dated_at bigint;
ALTER TABLE dead_letters ADD COLUMN dated_at bigint;

CREATE TABLE backdated (
    list text NOT NULL,
    first_id bigint NOT NULL,
    last_id bigint NOT NULL,
    earliest bigint NOT NULL,
    latest bigint NOT NULL
);
CREATE INDEX backdated_by_time ON backdated (list, latest);

CREATE TABLE free_source_ids (
    first_id bigint PRIMARY KEY,
    last_id bigint NOT NULL
);

CREATE TABLE reserved_event_ids (
    source bigint NOT NULL,
    first_id bigint NOT NULL,
    last_id bigint NOT NULL,
    created_at bigint NOT NULL,
    PRIMARY KEY (source, first_id)
);

ALTER TABLE dead_letters ADD COLUMN given_id text COLLATE "C";
ALTER TABLE deliveries ADD COLUMN given_id text COLLATE "C";
CREATE INDEX deliveries_by_given_id ON deliveries (given_id) WHERE given_id IS NOT NULL;
ALTER TABLE messages ADD COLUMN envelope bytea;

CREATE SEQUENCE held_ids;
CREATE TABLE held_requests (
    id bigint PRIMARY KEY,
    source bigint NOT NULL,
    size bigint NOT NULL,
    created_at bigint NOT NULL,
    sealed bytea NOT NULL
);
CREATE INDEX held_requests_by_source ON held_requests (source, id);
-- Encrypted bytes cannot be compressed, so PostgreSQL need not try.
ALTER TABLE held_requests ALTER COLUMN sealed SET STORAGE EXTERNAL;

CREATE TABLE held_totals (
    source bigint PRIMARY KEY,
    requests bigint NOT NULL,
    size bigint NOT NULL
);

CREATE TABLE failing_sources (
    source bigint PRIMARY KEY,
    reason text NOT NULL,
    created_at bigint NOT NULL
);
