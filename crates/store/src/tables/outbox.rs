//! Messages that are committed but not yet matched to endpoints: those that an application
//! published in its own transaction, and Hookgate's own events.

use bytes::Bytes;

use crate::{Content, DEFAULT_TENANT, Digest, Millis, Result, Tx, sql::Insert};

/// What one step takes from the outbox.
const STEP_ENTRIES: usize = 400;
const STEP_BYTES: usize = 2 << 20;

/// One of Hookgate's own events.
#[derive(Debug, Clone)]
pub struct Notice {
    pub event_type: &'static str,
    pub data: Bytes,
}

#[derive(Debug, Clone)]
pub struct OutboxEntry {
    pub row: i64,
    pub idempotency_key: Option<Digest>,
    pub content: Content,
}

const OUTBOX: Insert<4> = Insert {
    table: "outbox",
    columns: [
        ("tenant_id", "text"),
        ("event_type", "text"),
        ("created_at", "bigint"),
        ("data", "bytea"),
    ],
    skip_existing: false,
};

impl Tx<'_> {
    pub fn insert_notices<'a>(
        &self,
        notices: impl Iterator<Item = &'a Notice>,
        now: Millis,
    ) -> Result<()> {
        self.insert(
            &OUTBOX,
            notices.map(|notice| params![DEFAULT_TENANT, notice.event_type, now, &notice.data]),
        )
    }

    /// When the oldest entry was written, if there is one.
    pub fn outbox_waits_since(&self) -> Result<Option<Millis>> {
        self.number("SELECT created_at FROM outbox ORDER BY id LIMIT 1", &[])
    }

    /// The row of the tenant's oldest entry.
    pub fn first_in_outbox(&self, tenant_id: &str) -> Result<Option<i64>> {
        self.number("SELECT min(id) FROM outbox WHERE tenant_id = ?1", &params![tenant_id])
    }

    /// Whether the tenant's oldest entry was written by this time.
    pub fn outbox_has_older(&self, tenant_id: &str, by: Millis) -> Result<bool> {
        let sql = "SELECT created_at FROM outbox WHERE tenant_id = ?1 ORDER BY id LIMIT 1";
        Ok(self.number(sql, &params![tenant_id])?.is_some_and(|at| at <= by))
    }

    /// The tenant's oldest entries, as many as make one step.
    pub fn next_in_outbox(&self, tenant_id: &str) -> Result<Vec<OutboxEntry>> {
        let sql = "SELECT id, CAST(length(data) AS bigint) FROM outbox WHERE tenant_id = ?1 ORDER BY id LIMIT ?2";
        let rows = self.rows_that_fit(sql, &params![tenant_id, STEP_ENTRIES], STEP_BYTES)?;
        let sql = "SELECT id, idempotency_key, event_type, job_id, occurred_at, ordering_key,
                       deliver_at, created_at, data
                   FROM outbox WHERE id = ANY(?1) ORDER BY id";
        self.all(sql, &params![&rows], |row| {
            Ok(OutboxEntry {
                row: row.take()?,
                idempotency_key: row.take::<Option<Vec<u8>>>()?.and_then(|key| key.try_into().ok()),
                content: Content {
                    event_type: row.take()?,
                    job_id: row.take()?,
                    occurred_at: row.take()?,
                    ordering_key: row.take()?,
                    deliver_at: row.take()?,
                    outboxed_at: row.take()?,
                    data: row.take_bytes()?,
                    ..Content::default()
                },
            })
        })
    }

    /// Returns those that were still there. Another node may have taken the others.
    pub fn remove_from_outbox(&self, rows: &[i64]) -> Result<Vec<i64>> {
        self.numbers("DELETE FROM outbox WHERE id = ANY(?1) RETURNING id", &params![rows])
    }
}
