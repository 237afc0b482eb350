use std::sync::Arc;

use bytes::Bytes;

use crate::{
    Digest, Id, Listing, Millis, Page, Result, Tx,
    sql::{Draft, Insert, Row, Scan, Select, Value},
};

#[derive(Debug, Clone)]
pub struct Message {
    pub id: Id,
    pub tenant_id: Arc<str>,
    pub created_at: Millis,
    pub content: Arc<Content>,
}

/// What the publisher said, without defaults, so that a repeat compares equal.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Content {
    pub event_type: String,
    pub job_id: Option<String>,
    pub occurred_at: Option<Millis>,
    pub ordering_key: Option<String>,
    pub deliver_at: Option<Millis>,
    /// When it entered the outbox, if it came that way. A repeat may differ in this alone.
    pub outboxed_at: Option<Millis>,
    pub data: Bytes,
}

impl Message {
    /// When the event happened: as the publisher said, or else when it was published.
    pub fn timestamp(&self) -> Millis {
        self.content.occurred_at.or(self.content.outboxed_at).unwrap_or(self.created_at)
    }
}

impl Content {
    pub(crate) fn repeats(&self, first: &Self) -> bool {
        *first == Self { outboxed_at: first.outboxed_at, ..self.clone() }
    }
}

#[derive(Debug, Default, Clone)]
pub struct MessageFilter {
    pub tenant_id: Option<String>,
    pub row: Option<i64>,
    pub event_type: Option<String>,
    pub job_id: Option<String>,
}

/// With its idempotency key.
pub(crate) type KeyedMessage = (Arc<Message>, Option<Digest>);

const MESSAGES: Insert<13> = Insert {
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
        ("data", "bytea"),
    ],
    skip_existing: false,
};

fn read(row: &mut Row) -> Result<Message> {
    Ok(Message {
        id: Id { row: row.take()?, salt: row.take()? },
        tenant_id: row.take::<String>()?.into(),
        created_at: row.take()?,
        content: Arc::new(Content {
            event_type: row.take()?,
            job_id: row.take()?,
            occurred_at: row.take()?,
            ordering_key: row.take()?,
            deliver_at: row.take()?,
            outboxed_at: row.take()?,
            data: row.take_bytes()?,
        }),
    })
}

fn values((message, key): &KeyedMessage) -> [Value<'_>; 13] {
    let Message { id, tenant_id, created_at, content } = &**message;
    let Content { event_type, job_id, occurred_at, ordering_key, deliver_at, outboxed_at, data } =
        &**content;
    params![
        id.row,
        id.salt,
        tenant_id,
        event_type,
        job_id,
        *occurred_at,
        ordering_key,
        *deliver_at,
        *outboxed_at,
        key.as_ref(),
        *created_at,
        data.len(),
        data
    ]
}

/// Two nodes that take the same keys in one order cannot deadlock.
fn sort_by_key(messages: &mut [KeyedMessage]) {
    messages.sort_by_key(|(_, key)| *key);
}

impl<'v> Draft<'v> {
    pub fn insert_messages(&mut self, messages: &'v mut [KeyedMessage]) {
        sort_by_key(messages);
        self.insert(&MESSAGES, &["id"], messages.iter().map(values));
    }
}

impl Tx<'_> {
    pub(crate) fn insert_messages(&self, messages: &mut [KeyedMessage]) -> Result<()> {
        if !self.is_sqlite() {
            sort_by_key(messages);
        }
        self.insert(&MESSAGES, messages.iter().map(values))
    }

    pub fn message(&self, id: Id) -> Result<Option<Message>> {
        Ok(self.messages(&[id.row])?.pop().filter(|message| message.id == id))
    }

    pub(crate) fn messages(&self, rows: &[i64]) -> Result<Vec<Message>> {
        let sql = "SELECT id, salt, tenant_id, created_at, event_type, job_id, occurred_at, ordering_key, deliver_at,
                       outboxed_at, data
                   FROM messages WHERE id = ANY(?1) ORDER BY id";
        self.all(sql, &params![rows], read)
    }

    pub fn list_messages(&self, filter: &MessageFilter, page: Page) -> Result<Listing<Message>> {
        self.message_rows(filter, page)?.fetch(|rows| self.messages(rows))
    }

    pub(crate) fn message_rows(&self, filter: &MessageFilter, page: Page) -> Result<Listing<i64>> {
        let narrowed =
            filter.tenant_id.is_some() || filter.event_type.is_some() || filter.job_id.is_some();
        Select::from("messages")
            .sized_by("size")
            .scan(if narrowed && filter.row.is_none() { Scan::Bucketed } else { Scan::Plain })
            .filter("tenant_id = ?", &filter.tenant_id)
            .filter("id = ?", filter.row)
            .filter("event_type = ?", &filter.event_type)
            .filter("job_id = ?", &filter.job_id)
            .page(self, page)
    }
}
