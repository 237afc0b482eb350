//! Storing deliveries, and telling the dispatcher of them.

use std::sync::Arc;

use super::queue::Entry;
use crate::{
    Id, Job, Millis, Origin, Payload, Queued, Result, Target, Tx,
    sql::{Insert, Lock, Sequence, Value},
};

pub(crate) struct NewDelivery<'a> {
    pub id: Id,
    pub endpoint: i64,
    pub ordered: bool,
    pub carries: Carried<'a>,
    pub tenant_version: i64,
}

pub(crate) enum Carried<'a> {
    /// The dispatcher is handed it, and need not read it back.
    InMemory(Payload),
    Stored(&'a Subject),
}

/// What a delivery's rows need to know of a stored message or event.
#[derive(Debug, Clone)]
pub(crate) struct Subject {
    pub origin: Origin,
    /// A message's, which its deliveries share.
    pub salt: Option<i64>,
    pub tenant_id: Arc<str>,
    pub event_type: Option<String>,
    pub size: usize,
    pub ordering_key: Option<String>,
    pub deliver_at: Option<Millis>,
}

const DELIVERIES: Insert<9> = Insert {
    table: "deliveries",
    columns: [
        ("id", "bigint"),
        ("salt", "bigint"),
        ("tenant_id", "text"),
        ("endpoint", "bigint"),
        ("message", "bigint"),
        ("event", "bigint"),
        ("event_type", "text"),
        ("size", "bigint"),
        ("created_at", "bigint"),
    ],
    skip_existing: false,
};

impl NewDelivery<'_> {
    pub fn of(row: i64, target: &Target, payload: Payload, tenant_version: i64) -> Self {
        let id =
            payload.message().map_or_else(|| Id::salted(row), |message| Id { row, ..message.id });
        let (endpoint, ordered) = (target.endpoint, target.ordered);
        Self { id, endpoint, ordered, carries: Carried::InMemory(payload), tenant_version }
    }

    /// For one that is stored, and not held behind another.
    fn report(self, now: Millis, queued: &mut Queued) {
        let Entry { due_at, ordering_key, .. } = self.entry(now);
        let ordering_key = ordering_key.map(Job::hash_key);
        let Self { id, endpoint, tenant_version, .. } = self;
        match self.carries {
            Carried::InMemory(payload) if due_at <= now => {
                let job = Job::first(id, endpoint, payload, due_at, tenant_version);
                queued.jobs.push(Job { ordering_key, ..job })
            }
            _ => queued.wakes.push((endpoint, due_at)),
        }
    }

    fn origin(&self) -> Origin {
        match &self.carries {
            Carried::InMemory(payload) => payload.origin(),
            Carried::Stored(subject) => subject.origin,
        }
    }

    fn values(&self, now: Millis) -> [Value<'_>; 9] {
        let (tenant_id, event_type, size) = match &self.carries {
            Carried::InMemory(it) => (it.tenant_id(), it.event_type(), it.bytes().len()),
            Carried::Stored(it) => (&it.tenant_id, it.event_type.as_deref(), it.size),
        };
        let (Id { row, salt }, origin) = (self.id, self.origin());
        params![
            row,
            salt,
            tenant_id,
            self.endpoint,
            origin.message(),
            origin.event(),
            event_type,
            size,
            now
        ]
    }

    fn entry(&self, now: Millis) -> Entry<'_> {
        let (ordering_key, deliver_at) = match &self.carries {
            Carried::InMemory(Payload::Message(message)) => {
                (message.content.ordering_key.as_deref(), message.content.deliver_at)
            }
            Carried::InMemory(Payload::Event(_)) => (None, None),
            Carried::Stored(subject) => (subject.ordering_key.as_deref(), subject.deliver_at),
        };
        Entry {
            delivery: self.id.row,
            endpoint: self.endpoint,
            round: 1,
            due_at: deliver_at.map_or(now, |at| at.max(now)),
            ordering_key: self.ordered.then(|| ordering_key.unwrap_or_default()),
            position: self.origin().row(),
        }
    }
}

impl Tx<'_> {
    /// Stores and queues them. The caller holds the locks of the ordered endpoints.
    pub(crate) fn insert_deliveries(
        &self,
        deliveries: Vec<NewDelivery>,
        now: Millis,
        queued: &mut Queued,
    ) -> Result<()> {
        self.insert(&DELIVERIES, deliveries.iter().map(|new| new.values(now)))?;
        let held = self.enqueue(&Vec::from_iter(deliveries.iter().map(|new| new.entry(now))))?;
        let free = deliveries.into_iter().zip(held).filter(|(_, is_held)| !is_held);
        free.for_each(|(new, _)| new.report(now, queued));
        Ok(())
    }

    /// Queues a new delivery of each stored payload to its target, and returns their ids.
    pub fn add_deliveries(&self, wanted: &[(Payload, Target)], now: Millis) -> Result<Vec<Id>> {
        let ordered = wanted.iter().map(|(_, target)| target).filter(|target| target.ordered);
        self.lock(ordered.map(|target| Lock::Endpoint(target.endpoint)))?;
        let rows = self.next_rows(Sequence::Messages, wanted.len())?;
        let deliveries: Vec<_> = (wanted.iter().zip(rows))
            .map(|((payload, target), row)| NewDelivery::of(row, target, payload.clone(), 0))
            .collect();
        let ids = deliveries.iter().map(|new| new.id).collect();
        self.insert_deliveries(deliveries, now, &mut Queued::default())?;
        Ok(ids)
    }

    /// The first `count` deliveries of a message, each with its endpoint's id.
    pub fn first_deliveries(&self, message: Id, count: usize) -> Result<Vec<(Id, Arc<str>)>> {
        self.all(
            "SELECT d.id, e.endpoint_id FROM deliveries d JOIN endpoints e ON e.id = d.endpoint
             WHERE d.message = ?1 AND d.message IS NOT NULL ORDER BY d.id + 0 LIMIT ?2",
            &params![message.row, count],
            |row| Ok((Id { row: row.take()?, ..message }, row.take::<String>()?.into())),
        )
    }
}
