use std::{collections::HashMap, sync::Arc};

use crate::{Event, Id, Message, Millis, Result, Tx, sql::Row};

#[derive(Debug, Clone)]
pub struct Delivery {
    pub id: Id,
    /// The id that an imported delivery had before, which is the one that it shows and sends.
    pub given_id: Option<String>,
    pub tenant_id: String,
    pub endpoint: i64,
    pub endpoint_id: String,
    pub origin: Origin,
    pub event_type: Option<String>,
    pub status: Status,
    /// While it is pending.
    pub due_at: Option<Millis>,
    /// It waits for an earlier delivery with the same ordering key.
    pub held: bool,
    pub created_at: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Status {
    Pending,
    Succeeded,
    Dead,
    Cancelled,
}

/// The row that a delivery carries. A message shares its salt with its deliveries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Message(i64),
    Event(i64),
}

#[derive(Debug, Clone)]
pub enum Payload {
    Message(Arc<Message>),
    Event(Arc<Event>),
}

impl Origin {
    /// Reads the `message` and `event` columns.
    pub(crate) fn read(row: &mut Row) -> Result<Self> {
        let (message, event): (Option<i64>, Option<i64>) = (row.take()?, row.take()?);
        Ok(message.map_or(Self::Event(event.unwrap_or_default()), Self::Message))
    }

    pub fn message(self) -> Option<i64> {
        if let Self::Message(row) = self { Some(row) } else { None }
    }

    pub fn event(self) -> Option<i64> {
        if let Self::Event(id) = self { Some(id) } else { None }
    }
}

impl Payload {
    pub fn origin(&self) -> Origin {
        match self {
            Self::Message(message) => Origin::Message(message.id.row),
            Self::Event(event) => Origin::Event(event.id),
        }
    }

    pub fn tenant_id(&self) -> &Arc<str> {
        match self {
            Self::Message(message) => &message.tenant_id,
            Self::Event(event) => &event.tenant_id,
        }
    }

    pub fn event_type(&self) -> Option<&str> {
        match self {
            Self::Message(message) => Some(&message.content.event_type),
            Self::Event(event) => event.event_type.as_deref(),
        }
    }

    /// The message's `data`, or the event's body.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Message(message) => &message.content.data,
            Self::Event(event) => &event.body,
        }
    }

    /// False if its bytes were damaged in the store, and so must never be sent.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Message(message) => !message.content.data.is_empty(),
            Self::Event(event) => !event.is_damaged,
        }
    }

    pub(super) fn message(&self) -> Option<&Message> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }
}

const SELECT: &str =
    "SELECT d.id, d.salt, d.tenant_id, d.endpoint, e.endpoint_id, d.message, d.event, d.event_type,
    d.ended_as, q.due_at, q.held, d.created_at, d.given_id
    FROM deliveries d JOIN endpoints e ON e.id = d.endpoint LEFT JOIN queue q ON q.delivery = d.id";

fn read(row: &mut Row) -> Result<Delivery> {
    let id = Id { row: row.take()?, salt: row.take()? };
    let (tenant_id, endpoint, endpoint_id) = (row.take()?, row.take()?, row.take()?);
    let (origin, event_type) = (Origin::read(row)?, row.take()?);
    let (ended_as, due_at): (Option<String>, Option<Millis>) = (row.take()?, row.take()?);
    let status = match ended_as.as_deref() {
        _ if due_at.is_some() => Status::Pending,
        None => Status::Succeeded,
        Some("dead") => Status::Dead,
        Some(_) => Status::Cancelled,
    };
    let held = row.take::<Option<bool>>()?.unwrap_or(false);
    Ok(Delivery {
        id,
        tenant_id,
        endpoint,
        endpoint_id,
        origin,
        event_type,
        status,
        due_at,
        held,
        created_at: row.take()?,
        given_id: row.take()?,
    })
}

impl Tx<'_> {
    pub fn delivery(&self, id: Id) -> Result<Option<Delivery>> {
        Ok(self.deliveries(&[id.row])?.pop().filter(|delivery| delivery.id == id))
    }

    /// The imported deliveries that have this id. Each endpoint can have one.
    pub fn deliveries_given(&self, id: &str) -> Result<Vec<Delivery>> {
        let sql = "SELECT id FROM deliveries WHERE given_id = ?1 AND given_id IS NOT NULL";
        self.deliveries(&self.numbers(sql, &params![id])?)
    }

    pub fn deliveries(&self, rows: &[i64]) -> Result<Vec<Delivery>> {
        self.all(&format!("{SELECT} WHERE d.id = ANY(?1) ORDER BY d.id"), &params![rows], read)
    }

    pub fn deliveries_of(&self, origins: &[Origin]) -> Result<Vec<Delivery>> {
        self.deliveries(&self.delivery_rows_of(origins)?)
    }

    pub(crate) fn delivery_rows_of(&self, origins: &[Origin]) -> Result<Vec<i64>> {
        let mut rows = Vec::new();
        for (column, origins) in
            split(origins).into_iter().filter(|(_, origins)| !origins.is_empty())
        {
            let sql = format!(
                "SELECT id FROM deliveries WHERE {column} = ANY(?1) AND {column} IS NOT NULL"
            );
            rows.extend(self.numbers(&sql, &params![&origins])?);
        }
        Ok(rows)
    }

    /// Those of them that are still stored, and match their digests.
    pub fn payloads(&self, origins: &[Origin]) -> Result<HashMap<Origin, Payload>> {
        let [(_, messages), (_, events)] = split(origins);
        let mut payloads = Vec::new();
        if !messages.is_empty() {
            payloads
                .extend(self.messages(&messages)?.into_iter().map(Arc::new).map(Payload::Message));
        }
        if !events.is_empty() {
            payloads.extend(self.events(&events)?.into_iter().map(Arc::new).map(Payload::Event));
        }
        payloads.retain(Payload::is_whole);
        Ok(payloads.into_iter().map(|payload| (payload.origin(), payload)).collect())
    }
}

/// The message rows and the event rows, each with its column in `deliveries`.
pub(crate) fn split(origins: &[Origin]) -> [(&'static str, Vec<i64>); 2] {
    let of = |kind: fn(Origin) -> Option<i64>| origins.iter().copied().filter_map(kind).collect();
    [("message", of(Origin::message)), ("event", of(Origin::event))]
}
