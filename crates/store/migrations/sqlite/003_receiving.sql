-- The one-time tokens of senders that do not sign the event itself, as Mailgun does not. They
-- belong to no source, since a token must not vouch for another event at any of them.
CREATE TABLE nonces (
    digest BLOB PRIMARY KEY,
    event INTEGER NOT NULL,
    -- A digest of what the token came with. NULL for those copied below.
    content BLOB
) STRICT, WITHOUT ROWID;

-- Tokens were kept among a source's receipts, and cannot be told from the other digests there.
INSERT INTO nonces (digest, event)
SELECT digest, min(event) FROM receipts
WHERE source IN (SELECT id FROM sources WHERE settings LIKE '%"provider":"mailgun"%')
GROUP BY digest;
