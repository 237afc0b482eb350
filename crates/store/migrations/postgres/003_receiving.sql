-- The same as the SQLite migration, whose comments explain it.

CREATE TABLE nonces (
    digest bytea PRIMARY KEY,
    event bigint NOT NULL,
    content bytea
);

INSERT INTO nonces (digest, event)
SELECT digest, min(event) FROM receipts
WHERE source IN (SELECT id FROM sources WHERE settings LIKE '%"provider":"mailgun"%')
GROUP BY digest;
