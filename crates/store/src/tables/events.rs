use std::sync::Arc;

use bytes::Bytes;

use super::payloads::{self, EVENT_PAYLOADS};
use crate::{
    Listing, Millis, Packed, Page, Result, Tx,
    sql::{Dating, Insert, Row, Scan, Select},
};

#[derive(Debug, Clone)]
pub struct Event {
    pub id: i64,
    pub tenant_id: Arc<str>,
    pub source: i64,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub received_at: Millis,
    pub headers: Arc<str>,
    pub body: Bytes,
    /// The stored body is gone or damaged, and `body` is empty.
    pub is_damaged: bool,
}

#[derive(Debug, Default, Clone)]
pub struct EventFilter {
    pub tenant_id: Option<String>,
    pub source: Option<i64>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
}

/// An event that a transaction adds.
pub(crate) struct AddedEvent<'a> {
    pub event: Arc<Event>,
    pub packed: &'a Packed,
    /// It must be in order with the id. An imported or recovered event was received before this.
    pub created_at: Millis,
}

impl AddedEvent<'_> {
    fn dated_at(&self) -> Option<Millis> {
        Some(self.event.received_at).filter(|at| *at != self.created_at)
    }
}

/// `headers` is filled only in rows that have not been sealed yet.
const EVENTS: Insert<11> = Insert {
    table: "events",
    columns: [
        ("id", "bigint"),
        ("tenant_id", "text"),
        ("source", "bigint"),
        ("event_id", "text"),
        ("event_type", "text"),
        ("created_at", "bigint"),
        ("dated_at", "bigint"),
        ("size", "bigint"),
        ("headers", "text"),
        ("digest", "bytea"),
        ("sealed_headers", "bytea"),
    ],
    skip_existing: false,
};

fn read(tx: &Tx, row: &mut Row) -> Result<Event> {
    let tenant_id = row.take::<String>()?;
    let body = payloads::read(tx, row, &tenant_id)?;
    let headers = match (row.take::<String>()?, row.take()?) {
        (plain, None) => Some(plain),
        (_, Some(sealed)) => (tx.payload_key()?.open(tenant_id.as_bytes(), sealed))
            .and_then(|text| String::from_utf8(text).ok()),
    };
    let body = body.filter(|_| headers.is_some());
    Ok(Event {
        id: row.take()?,
        tenant_id: tenant_id.into(),
        source: row.take()?,
        event_id: row.take()?,
        event_type: row.take()?,
        received_at: row.take()?,
        headers: headers.unwrap_or_default().into(),
        is_damaged: body.is_none(),
        body: body.unwrap_or_default(),
    })
}

impl Tx<'_> {
    pub(crate) fn insert_events(&self, events: &[AddedEvent]) -> Result<()> {
        let backdated = events.iter().filter_map(|it| Some((it.event.id, it.dated_at()?)));
        self.note_backdated("events", backdated)?;
        let packed = events.iter().map(|added| (added.event.id, added.packed));
        self.insert_payloads(&EVENT_PAYLOADS, packed)?;
        let key = self.payload_key()?;
        let seal =
            |it: &AddedEvent| key.seal(it.event.tenant_id.as_bytes(), it.event.headers.as_bytes());
        let headers = Vec::from_iter(events.iter().map(seal));
        let rows = events.iter().zip(&headers).map(
            |(added @ AddedEvent { event, created_at, .. }, headers)| {
                params![
                    event.id,
                    &event.tenant_id,
                    event.source,
                    &event.event_id,
                    &event.event_type,
                    *created_at,
                    added.dated_at(),
                    event.body.len(),
                    "",
                    added.packed.fingerprint(),
                    headers
                ]
            },
        );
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
            "SELECT tenant_id, {}, headers, sealed_headers, t.id, source, event_id, event_type,
                 coalesce(dated_at, created_at)
             FROM events t LEFT JOIN event_payloads p ON p.id = t.id WHERE t.id = ANY(?1) ORDER BY t.id",
            payloads::COLUMNS
        );
        self.all(&sql, &params![ids], |row| read(self, row))
    }

    pub fn list_events(&self, filter: &EventFilter, page: Page) -> Result<Listing<Event>> {
        self.event_rows(filter, page)?.fetch(|ids| self.events(ids))
    }

    pub(crate) fn event_rows(&self, filter: &EventFilter, page: Page) -> Result<Listing<i64>> {
        filter.select().dating(Dating::SomeBackdated).page(self, page)
    }

    /// Whether an event of the source has been stored since then, whatever time it shows.
    pub fn has_event_since(&self, source: i64, since: Millis) -> Result<bool> {
        let filter = EventFilter { source: Some(source), ..EventFilter::default() };
        let page = Page { since: Some(since), descending: true, ..Page::of(1) };
        Ok(!filter.select().page(self, page)?.items.is_empty())
    }
}

impl EventFilter {
    pub(super) fn select(&self) -> Select<'_> {
        let EventFilter { tenant_id, source, event_id, event_type } = self;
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
    }
}
