use std::sync::Arc;

use bytes::Bytes;

use super::{extras, payloads};
use crate::{
    Extras, Id, LabelFilter, Listing, Millis, Page, PayloadKey, Result, Tx,
    sql::{Row, Scan, Select},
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
    /// Empty if it was erased, or damaged in the store. No payload is accepted empty.
    pub data: Bytes,
    /// Only an imported dead letter has one. It is sent as it was, whatever the endpoint's format.
    pub envelope: Option<Box<Envelope>>,
    pub extras: Option<Box<Extras>>,
}

/// The text of a body before and after its `data`.
#[derive(Debug, Clone, PartialEq)]
pub struct Envelope {
    pub start: String,
    pub end: String,
}

impl Message {
    /// When the event happened: as the publisher said, or else when it was published.
    pub fn timestamp(&self) -> Millis {
        self.content.occurred_at.or(self.content.outboxed_at).unwrap_or(self.created_at)
    }
}

#[derive(Debug, Default, Clone)]
pub struct MessageFilter {
    pub tenant_id: Option<String>,
    pub row: Option<i64>,
    pub labels: LabelFilter,
    pub job_id: Option<String>,
}

impl Envelope {
    /// Both parts are JSON, which has no NUL.
    pub(crate) fn seal(&self, key: &PayloadKey, tenant_id: &str) -> Vec<u8> {
        key.seal(tenant_id.as_bytes(), [&*self.start, &self.end].join("\0").as_bytes())
    }

    fn open(key: &PayloadKey, tenant_id: &str, sealed: Vec<u8>) -> Option<Box<Self>> {
        let text = String::from_utf8(key.open(tenant_id.as_bytes(), sealed)?).ok()?;
        text.split_once('\0')
            .map(|(start, end)| Self { start: start.into(), end: end.into() }.into())
    }
}

fn read(tx: &Tx, row: &mut Row) -> Result<Message> {
    let (id, tenant_id) = (Id { row: row.take()?, salt: row.take()? }, row.take::<String>()?);
    let mut data = payloads::read(tx, row, &tenant_id)?;
    let mut envelope = None;
    if let Some(sealed) = row.take()? {
        envelope = Envelope::open(tx.payload_key()?, &tenant_id, sealed);
        data = data.filter(|_| envelope.is_some());
    }
    Ok(Message {
        id,
        tenant_id: tenant_id.into(),
        created_at: row.take()?,
        content: Arc::new(Content {
            event_type: row.take()?,
            job_id: row.take()?,
            occurred_at: row.take()?,
            ordering_key: row.take()?,
            deliver_at: row.take()?,
            outboxed_at: row.take()?,
            data: data.unwrap_or_default(),
            envelope,
            extras: Extras::read(row)?,
        }),
    })
}

impl Tx<'_> {
    pub fn message(&self, id: Id) -> Result<Option<Message>> {
        Ok(self.messages(&[id.row])?.pop().filter(|message| message.id == id))
    }

    pub fn messages(&self, rows: &[i64]) -> Result<Vec<Message>> {
        let sql = format!(
            "SELECT t.id, salt, t.tenant_id, {}, envelope, created_at, event_type, job_id, occurred_at,
                 ordering_key, deliver_at, outboxed_at, {}
             FROM messages t LEFT JOIN message_payloads p ON p.id = t.id LEFT JOIN message_extras x ON x.id = t.id
             WHERE t.id = ANY(?1) ORDER BY t.id",
            payloads::COLUMNS,
            extras::COLUMNS
        );
        self.all(&sql, &params![rows], |row| read(self, row))
    }

    pub fn list_messages(&self, filter: &MessageFilter, page: Page) -> Result<Listing<Message>> {
        self.message_rows(filter, page)?.fetch(|rows| self.messages(rows))
    }

    pub(crate) fn message_rows(&self, filter: &MessageFilter, page: Page) -> Result<Listing<i64>> {
        let event_type = filter.labels.only_type();
        let narrowed =
            filter.tenant_id.is_some() || event_type.is_some() || filter.job_id.is_some();
        Select::from("messages")
            .sized_by("size")
            .scan(if narrowed && filter.row.is_none() { Scan::Bucketed } else { Scan::Plain })
            .filter("tenant_id = ?", &filter.tenant_id)
            .filter("id = ?", filter.row)
            .filter("event_type = ?", event_type)
            .filter("job_id = ?", &filter.job_id)
            .sifted_page(
                self,
                filter.labels.unindexed(self, Select::from("messages"), "t.id"),
                page,
            )
    }
}
