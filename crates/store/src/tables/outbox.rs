//! Messages that are committed but not yet matched to endpoints: those that an application
//! published in its own transaction, and Hookgate's own events.

use bytes::Bytes;

use crate::{
    Content, DEFAULT_TENANT, Digest, Millis, NewMessage, Published, Queued, Refusal, Result, Tx,
    sql::Insert,
};

const TAKE_BYTES: i64 = 8 << 20;

/// One of Hookgate's own events.
#[derive(Debug, Clone)]
pub struct Notice {
    pub event_type: &'static str,
    pub data: Bytes,
}

#[derive(Debug, Clone)]
pub struct OutboxEntry {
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

    pub fn outbox_is_empty(&self) -> Result<bool> {
        Ok(self.number("SELECT min(id) FROM outbox", &[])?.is_none())
    }

    /// Removes and returns the oldest entries. The caller publishes them in this transaction.
    pub fn take_outbox(&self, limit: usize) -> Result<Vec<OutboxEntry>> {
        let sql = "SELECT id, CAST(length(data) AS bigint) FROM outbox ORDER BY id LIMIT ?1";
        let oldest: Vec<(i64, i64)> =
            self.all(sql, &params![limit], |row| Ok((row.take()?, row.take()?)))?;
        let mut bytes = 0;
        let fitting = oldest.iter().take_while(|(_, size)| {
            bytes += size;
            bytes - size < TAKE_BYTES
        });
        let rows: Vec<i64> = fitting.map(|(row, _)| *row).collect();
        let sql =
            "SELECT tenant_id, idempotency_key, created_at, event_type, job_id, ordering_key, data
                   FROM outbox WHERE id = ANY(?1) ORDER BY id";
        let entries = self.all(sql, &params![&rows], |row| {
            let tenant_id = row.take()?;
            let idempotency_key =
                row.take::<Option<Vec<u8>>>()?.and_then(|key| key.try_into().ok());
            // A keyed message has no time of its own, so that a repeat through the API equals it.
            let occurred_at = Some(row.take()?).filter(|_| idempotency_key.is_none());
            let (event_type, job_id, ordering_key) = (row.take()?, row.take()?, row.take()?);
            let content = Content {
                event_type,
                job_id,
                occurred_at,
                ordering_key,
                deliver_at: None,
                data: row.take_bytes()?,
            };
            Ok(OutboxEntry { tenant_id, idempotency_key, content })
        })?;
        self.execute("DELETE FROM outbox WHERE id = ANY(?1)", &params![&rows])?;
        Ok(entries)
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
