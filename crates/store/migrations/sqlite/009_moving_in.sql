-- An imported or recovered row shows `dated_at` as its time. Its `created_at` still says when it was
-- stored, so that column keeps growing with the id, and retention counts from it.
ALTER TABLE events ADD COLUMN dated_at INTEGER;
ALTER TABLE dead_letters ADD COLUMN dated_at INTEGER;

-- Where such rows are, with one entry for each commit, so that a list by time can find them.
CREATE TABLE backdated (
    list TEXT NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    earliest INTEGER NOT NULL,
    latest INTEGER NOT NULL
) STRICT;
CREATE INDEX backdated_by_time ON backdated (list, latest);

-- The ids that a source with a chosen id jumped over, and that no source has had.
CREATE TABLE free_source_ids (
    first_id INTEGER PRIMARY KEY,
    last_id INTEGER NOT NULL
) STRICT;

-- Ids that live traffic skips, so that a source's imported events can keep theirs.
CREATE TABLE reserved_event_ids (
    source INTEGER NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (source, first_id)
) STRICT, WITHOUT ROWID;

-- An imported dead letter keeps its own id, its delivery's id, and the body's text around `data`.
ALTER TABLE dead_letters ADD COLUMN given_id TEXT;
ALTER TABLE deliveries ADD COLUMN given_id TEXT;
CREATE INDEX deliveries_by_given_id ON deliveries (given_id) WHERE given_id IS NOT NULL;
ALTER TABLE messages ADD COLUMN envelope BLOB;

-- Refused requests that a later secret may still verify. `size` is what one costs of the budget.
INSERT INTO sequences (name) VALUES ('held_ids');
CREATE TABLE held_requests (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    size INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    sealed BLOB NOT NULL
) STRICT;
CREATE INDEX held_requests_by_source ON held_requests (source);

-- The sums of those rows, for each source that has any.
CREATE TABLE held_totals (
    source INTEGER PRIMARY KEY,
    requests INTEGER NOT NULL,
    size INTEGER NOT NULL
) STRICT;

-- The sources that have refused all of their recent requests.
CREATE TABLE failing_sources (
    source INTEGER PRIMARY KEY,
    reason TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
