//! Storing received events, once each, with the deliveries that forward them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bytes::Bytes;

use super::{Digest, Refusal, Target, Versions, order_locks};
use crate::{
    Event, Id, Millis, NewDelivery, Payload, Queued, Result, Tx,
    sql::{Insert, Lock, Sequence, Value},
};

/// The events of one verified request.
#[derive(Debug, Clone)]
pub struct NewEvents {
    pub tenant_id: Arc<str>,
    /// The tenant's version when the source and targets were read, if that must still be current.
    pub matched_at: Option<i64>,
    pub source: i64,
    /// A token that may only ever come with this request's first event.
    pub nonce: Option<Digest>,
    pub headers: Arc<str>,
    pub events: Vec<NewEvent>,
}

#[derive(Debug, Clone)]
pub struct NewEvent {
    /// Without one, the event is never a duplicate.
    pub dedup_key: Option<Digest>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub body: Bytes,
    pub targets: Vec<Target>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Received {
    /// For a duplicate, the first one's.
    pub id: i64,
    pub duplicate: bool,
}

impl NewEvents {
    pub(crate) fn locks(&self) -> impl Iterator<Item = Lock> {
        self.events
            .iter()
            .flat_map(|event| order_locks(&event.targets))
            .chain([Lock::Source(self.source)])
    }

    fn digests(&self) -> impl Iterator<Item = &Digest> {
        self.events.iter().filter_map(|event| event.dedup_key.as_ref()).chain(&self.nonce)
    }
}

const RECEIPTS: Insert<3> = Insert {
    table: "receipts",
    columns: [("source", "bigint"), ("digest", "bytea"), ("event", "bigint")],
    skip_existing: false,
};

/// The event that a digest stands for: one in the store, or the nth that this commit adds.
#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Stored(i64),
    Added(usize),
}

impl Tx<'_> {
    pub fn receive(
        &self,
        requests: &[&NewEvents],
        now: Millis,
        queued: &mut Queued,
    ) -> Result<Vec<Result<Vec<Received>, Refusal>>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let versions = Versions::read(self, requests.iter().map(|request| &request.tenant_id))?;
        let mut sorter = Sorter { seen: self.receipts(requests)?, ..Sorter::default() };
        let sorted: Vec<_> = (requests.iter())
            .map(|request| {
                versions
                    .check([(&request.tenant_id, request.matched_at)])
                    .and_then(|()| sorter.sort(request))
            })
            .collect();

        // Numbered only now, so that duplicates leave no gaps.
        let ids = self.next_rows(Sequence::Events, sorter.added.len())?;
        let id_of = |seen| match seen {
            Seen::Stored(id) => id,
            Seen::Added(index) => ids[index],
        };
        let rows = sorter.added.iter().map(|(_, new)| new.targets.len()).sum();
        let mut rows = self.next_rows(Sequence::Messages, rows)?.into_iter();
        let (mut events, mut deliveries) = (Vec::new(), Vec::new());
        for (&(request, new), &id) in sorter.added.iter().zip(&ids) {
            let event = Arc::new(Event {
                id,
                tenant_id: request.tenant_id.clone(),
                source: request.source,
                event_id: new.event_id.clone(),
                event_type: new.event_type.clone(),
                created_at: now,
                headers: request.headers.clone(),
                body: new.body.clone(),
            });
            deliveries.extend(new.targets.iter().zip(rows.by_ref()).map(|(target, row)| {
                let version = versions.of(&request.tenant_id);
                NewDelivery::new(Id::salted(row), target, Payload::Event(event.clone()), version)
            }));
            events.push(event);
        }
        let receipts = sorter
            .receipts
            .iter()
            .map(|((source, digest), seen)| params![*source, digest, id_of(*seen)]);
        self.insert(&RECEIPTS, receipts)?;
        self.insert_events(&events)?;
        self.insert_deliveries(deliveries, now, queued)?;

        let received = |(seen, duplicate)| Received { id: id_of(seen), duplicate };
        Ok(sorted
            .into_iter()
            .map(|events| Ok(events?.into_iter().map(received).collect()))
            .collect())
    }

    fn receipts(&self, requests: &[&NewEvents]) -> Result<HashMap<(i64, Digest), Seen>> {
        let mut by_source = BTreeMap::<i64, Vec<&Digest>>::new();
        for request in requests {
            by_source.entry(request.source).or_default().extend(request.digests());
        }
        let mut seen = HashMap::new();
        for (source, digests) in by_source {
            let sql = "SELECT digest, event FROM receipts WHERE source = ?1 AND digest = ANY(?2)";
            self.all(sql, &params![source, Value::list(digests)], |row| {
                if let Ok(digest) = row.take::<Vec<u8>>()?.try_into() {
                    seen.insert((source, digest), Seen::Stored(row.take()?));
                }
                Ok(())
            })?;
        }
        Ok(seen)
    }
}

/// Tells new events from duplicates, of stored events and of one another.
#[derive(Default)]
struct Sorter<'a> {
    seen: HashMap<(i64, Digest), Seen>,
    added: Vec<(&'a NewEvents, &'a NewEvent)>,
    receipts: Vec<((i64, Digest), Seen)>,
}

impl<'a> Sorter<'a> {
    /// Each event of the request, and whether it is a duplicate.
    fn sort(&mut self, request: &'a NewEvents) -> Result<Vec<(Seen, bool)>, Refusal> {
        let source = request.source;
        let nonce_came_with = self.find(source, request.nonce);
        let first_key = request.events.first().and_then(|event| event.dedup_key);
        if nonce_came_with.is_some() && nonce_came_with != self.find(source, first_key) {
            return Err(Refusal::NonceReused);
        }
        let sort = |event: &'a NewEvent| {
            if let Some(first) = self.find(source, event.dedup_key) {
                return (first, true);
            }
            let added = Seen::Added(self.added.len());
            self.added.push((request, event));
            self.remember(source, event.dedup_key, added);
            (added, false)
        };
        let sorted: Vec<_> = request.events.iter().map(sort).collect();
        if let (None, Some(&(first, _))) = (nonce_came_with, sorted.first()) {
            self.remember(source, request.nonce, first);
        }
        Ok(sorted)
    }

    fn find(&self, source: i64, digest: Option<Digest>) -> Option<Seen> {
        self.seen.get(&(source, digest?)).copied()
    }

    fn remember(&mut self, source: i64, digest: Option<Digest>, event: Seen) {
        if let Some(digest) = digest {
            self.seen.insert((source, digest), event);
            self.receipts.push(((source, digest), event));
        }
    }
}
