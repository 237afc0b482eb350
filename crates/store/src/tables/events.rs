use std::sync::Arc;

use bytes::Bytes;

use crate::{
    Listing, Millis, Page, Result, Tx,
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
        ("body", "bytea"),
    ],
    skip_existing: false,
};

fn read(row: &mut Row) -> Result<Event> {
    Ok(Event {
        id: row.take()?,
        tenant_id: row.take::<String>()?.into(),
        source: row.take()?,
        event_id: row.take()?,
        event_type: row.take()?,
        created_at: row.take()?,
        headers: row.take::<String>()?.into(),
        body: row.take_bytes()?,
    })
}

impl Tx<'_> {
    pub(crate) fn insert_events(&self, events: &[Arc<Event>]) -> Result<()> {
        let rows = events.iter().map(|event| {
            let Event { id, tenant_id, source, event_id, event_type, created_at, headers, body } =
                &**event;
            params![
                *id,
                tenant_id,
                *source,
                event_id,
                event_type,
                *created_at,
                body.len(),
                headers,
                body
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
        let sql = "SELECT id, tenant_id, source, event_id, event_type, created_at, headers, body
                   FROM events WHERE id = ANY(?1) ORDER BY id";
        self.all(sql, &params![ids], read)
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
