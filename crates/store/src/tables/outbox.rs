//! Messages that are committed but not yet matched to endpoints: those that an application
//! published in its own transaction, and Hookgate's own events.

use bytes::Bytes;

use crate::{
    Content, DEFAULT_TENANT, Digest, Millis, NewMessage, Published, Queued, Refusal, Result, Tx,
    sql::Insert,
};

const READ_BYTES: i64 = 8 << 20;

/// One of Hookgate's own events.
#[derive(Debug, Clone)]
pub struct Notice {
    pub event_type: &'static str,
    pub data: Bytes,
}

#[derive(Debug, Clone)]
pub struct OutboxEntry {
    pub row: i64,
    pub tenant_id: String,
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
    pub(crate) fn insert_notices<'a>(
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

    /// The oldest entries.
    pub fn outbox(&self, limit: usize) -> Result<Vec<OutboxEntry>> {
        let sql = "SELECT id, CAST(length(data) AS bigint) FROM outbox ORDER BY id LIMIT ?1";
        let oldest: Vec<(i64, i64)> =
            self.all(sql, &params![limit], |row| Ok((row.take()?, row.take()?)))?;
        let mut bytes = 0;
        let fitting = oldest.iter().take_while(|(_, size)| {
            bytes += size;
            bytes - size < READ_BYTES
        });
        let rows: Vec<i64> = fitting.map(|(row, _)| *row).collect();
        let sql =
            "SELECT id, tenant_id, idempotency_key, event_type, job_id, occurred_at, ordering_key,
                       deliver_at, created_at, data
                   FROM outbox WHERE id = ANY(?1) ORDER BY id";
        self.all(sql, &params![&rows], |row| {
            Ok(OutboxEntry {
                row: row.take()?,
                tenant_id: row.take()?,
                idempotency_key: row.take::<Option<Vec<u8>>>()?.and_then(|key| key.try_into().ok()),
                content: Content {
                    event_type: row.take()?,
                    job_id: row.take()?,
                    occurred_at: row.take()?,
                    ordering_key: row.take()?,
                    deliver_at: row.take()?,
                    outboxed_at: row.take()?,
                    data: row.take_bytes()?,
                },
            })
        })
    }

    /// For the entries that this transaction publishes.
    pub fn remove_from_outbox(&self, rows: &[i64]) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE id = ANY(?1)", &params![rows]).map(drop)
    }

    /// Publishes each message on its own. One whose key has meanwhile gone to other content is
    /// stored without it: its transaction has committed, so it must be delivered.
    pub fn publish_committed(
        &self,
        messages: &[NewMessage],
        now: Millis,
        queued: &mut Queued,
    ) -> Result<Vec<Option<Published>>> {
        self.lock(messages.iter().flat_map(NewMessage::locks))?;
        let requests: Vec<_> = messages.chunks(1).collect();
        let answers = self.publish(&requests, now, queued)?;
        let keep = |(answer, message): (Result<Vec<Published>, Refusal>, &NewMessage)| {
            let answer = match answer {
                Err(Refusal::KeyReused(_)) => {
                    let keyless = NewMessage { idempotency_key: None, ..message.clone() };
                    self.publish(&[&[keyless]], now, queued)?.remove(0)
                }
                answer => answer,
            };
            Ok(answer.ok().and_then(|mut published| published.pop()))
        };
        answers.into_iter().zip(messages).map(keep).collect()
    }
}
