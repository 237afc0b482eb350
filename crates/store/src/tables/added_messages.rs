//! Storing new messages with their payloads.

use super::payloads::MESSAGE_PAYLOADS;
use crate::{Id, Millis, NewMessage, Result, Tx, sql::Insert};

/// A message that a commit adds.
pub(crate) struct AddedMessage<'a> {
    pub id: Id,
    pub new: &'a NewMessage,
    pub keeps_key: bool,
}

const MESSAGES: Insert<14> = Insert {
    table: "messages",
    columns: [
        ("id", "bigint"),
        ("salt", "bigint"),
        ("tenant_id", "text"),
        ("event_type", "text"),
        ("job_id", "text"),
        ("occurred_at", "bigint"),
        ("ordering_key", "text"),
        ("deliver_at", "bigint"),
        ("outboxed_at", "bigint"),
        ("idempotency_key", "bytea"),
        ("created_at", "bigint"),
        ("size", "bigint"),
        ("digest", "bytea"),
        ("targets", "bigint"),
    ],
    skip_existing: false,
};

impl Tx<'_> {
    pub(crate) fn insert_messages(&self, messages: &mut [AddedMessage], now: Millis) -> Result<()> {
        let packed = messages.iter().map(|message| (message.id.row, &message.new.packed));
        self.insert_payloads(&MESSAGE_PAYLOADS, packed)?;
        self.insert_extras(messages)?;
        // Two nodes that take the same keys in one order cannot deadlock.
        if !self.is_sqlite() {
            messages.sort_by_key(|message| message.new.idempotency_key);
        }
        let rows = messages.iter().map(|&AddedMessage { id, new, keeps_key }| {
            let (content, key) = (&new.content, new.idempotency_key.as_ref().filter(|_| keeps_key));
            params![
                id.row,
                id.salt,
                &new.tenant_id,
                &content.event_type,
                &content.job_id,
                content.occurred_at,
                &content.ordering_key,
                content.deliver_at,
                content.outboxed_at,
                key.map(|it| &it.key),
                now,
                content.data.len(),
                key.map_or(new.packed.fingerprint(), |it| &it.digest),
                key.map(|_| new.targets.len())
            ]
        });
        self.insert(&MESSAGES, rows)
    }
}
