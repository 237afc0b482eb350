use std::sync::Arc;

use bytes::Bytes;

use super::payloads::{self, EVENT_PAYLOADS};
use crate::{
    Listing, Millis, Packed, Page, Result, Tx,
    sql::{Insert, Row, Scan, Select},
};

#[derive(Debug, Clone)]
pub struct Event {
    pub id: i64,
    pub tenant_id: Arc<str>,
    pub source: i64,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub created_at: Millis,
    pub headers: Arc<str>,
    pub body: Bytes,
    /// The stored body did not match its digest, and `body` is empty.
    pub is_damaged: bool,
}

#[derive(Debug, Default, Clone)]
pub struct EventFilter {
    pub tenant_id: Option<String>,
    pub source: Option<i64>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
}

const EVENTS: Insert<9> = Insert {
    table: "events",
    columns: [
        ("id", "bigint"),
        ("tenant_id", "text"),
        ("source", "bigint"),
        ("event_id", "text"),
        ("event_type", "text"),
        ("created_at", "bigint"),
        ("size", "bigint"),
        ("headers", "text"),
        ("digest", "bytea"),
    ],
    skip_existing: false,
};

fn read(row: &mut Row) -> Result<Event> {
    let body = payloads::read(row)?;
    Ok(Event {
        id: row.take()?,
        tenant_id: row.take::<String>()?.into(),
        source: row.take()?,
        event_id: row.take()?,
        event_type: row.take()?,
        created_at: row.take()?,
        headers: row.take::<String>()?.into(),
        is_damaged: body.is_none(),
        body: body.unwrap_or_default(),
    })
}

impl Tx<'_> {
    pub(crate) fn insert_events(&self, events: &[(Arc<Event>, &Packed)]) -> Result<()> {
        let packed = events.iter().map(|(event, packed)| (event.id, *packed));
        self.insert_payloads(&EVENT_PAYLOADS, packed)?;
        let rows = events.iter().map(|(event, packed)| {
            params![
                event.id,
                &event.tenant_id,
                event.source,
                &event.event_id,
                &event.event_type,
                event.created_at,
                event.body.len(),
                &event.headers,
                &packed.digest
            ]
        });
        self.insert(&EVENTS, rows)
    }

    pub fn event(&self, id: i64) -> Result<Option<Event>> {
        Ok(self.events(&[id])?.pop())
    }

    /// The highest id, or 0.
    pub fn newest_event(&self) -> Result<i64> {
        Ok(self.number("SELECT max(id) FROM events", &[])?.unwrap_or(0))
    }

    pub(crate) fn events(&self, ids: &[i64]) -> Result<Vec<Event>> {
        let sql = format!(
            "SELECT {}, t.id, tenant_id, source, event_id, event_type, created_at, headers
             FROM events t LEFT JOIN event_payloads p ON p.id = t.id WHERE t.id = ANY(?1) ORDER BY t.id",
            payloads::COLUMNS
        );
        self.all(&sql, &params![ids], read)
    }

    pub fn list_events(&self, filter: &EventFilter, page: Page) -> Result<Listing<Event>> {
        self.event_rows(filter, page)?.fetch(|ids| self.events(ids))
    }

    pub(crate) fn event_rows(&self, filter: &EventFilter, page: Page) -> Result<Listing<i64>> {
        let EventFilter { tenant_id, source, event_id, event_type } = filter;
        let narrowed =
            tenant_id.is_some() || source.is_some() || event_id.is_some() || event_type.is_some();
        // Of the three indexes, the one on the event id narrows most: keep the planner off the others.
        let by_id = event_id.is_some();
        Select::from("events")
            .sized_by("size")
            .scan(if narrowed { Scan::Bucketed } else { Scan::Plain })
            .filter("tenant_id = ?", tenant_id)
            .filter(
                "tenant_id = (SELECT tenant_id FROM sources WHERE id = ?)",
                source.filter(|_| tenant_id.is_none()),
            )
            .filter(if by_id { "source + 0 = ?" } else { "source = ?" }, *source)
            .filter(if by_id { "event_type || '' = ?" } else { "event_type = ?" }, event_type)
            .filter("event_id = ?", event_id)
            .page(self, page)
    }
}
