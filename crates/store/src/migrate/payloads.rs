//! The part of the payloads' migration on SQLite that its SQL cannot do: digests and compression.
//!
//! Rows move a chunk at a time, and each chunk is deleted from the old table at once. The next
//! chunk then reuses its pages, so the file does not grow to twice its size.

use crate::{
    Result, Tx,
    packing::{compress, digest_of},
};

/// The number of the migration that this completes.
pub(super) const STEP: usize = 8;

const CHUNK_ROWS: usize = 1000;
const CHUNK_BYTES: usize = 8 << 20;

const COPY_MESSAGE: &str = "INSERT INTO messages
    SELECT id, salt, tenant_id, event_type, job_id, occurred_at, ordering_key, deliver_at, outboxed_at,
        idempotency_key, created_at, size, ?2,
        CASE WHEN idempotency_key IS NOT NULL THEN
            (SELECT count(*) FROM deliveries d WHERE d.message = m.id AND d.created_at = m.created_at)
        END
    FROM released_messages m WHERE id = ?1";

const COPY_EVENT: &str = "INSERT INTO events
    SELECT id, tenant_id, source, event_id, event_type, created_at, size, headers, ?2
    FROM released_events WHERE id = ?1";

pub(super) fn move_all(tx: &Tx) -> Result<()> {
    move_table(tx, "released_messages", "data", COPY_MESSAGE, "message_payloads")?;
    move_table(tx, "released_events", "body", COPY_EVENT, "event_payloads")
}

fn move_table(tx: &Tx, table: &str, column: &str, copy: &str, payloads: &str) -> Result<()> {
    let insert = format!("INSERT INTO {payloads} VALUES (?1, ?2, ?3)");
    let oldest = format!("SELECT id, size FROM {table} ORDER BY id LIMIT ?1");
    let read = format!("SELECT id, {column} FROM {table} WHERE id <= ?1");
    let delete = format!("DELETE FROM {table} WHERE id <= ?1");
    while let Some(&last) = tx.rows_that_fit(&oldest, &params![CHUNK_ROWS], CHUNK_BYTES)?.last() {
        let chunk: Vec<(i64, Vec<u8>)> =
            tx.all(&read, &params![last], |row| Ok((row.take()?, row.take()?)))?;
        for (id, payload) in &chunk {
            tx.execute(copy, &params![*id, &digest_of(payload)])?;
        }
        tx.execute(&delete, &params![last])?;
        for (id, payload) in &chunk {
            let (compressed, bytes) = compress(payload);
            tx.execute(&insert, &params![*id, compressed, &bytes[..]])?;
        }
    }
    tx.script(&format!("DROP TABLE {table}"))
}
