//! Storing received events, once each, with the deliveries that forward them.

use std::sync::Arc;

use bytes::Bytes;

use super::{
    Digest, FormerKey, Nonce, Refusal, Target, Versions,
    copies::{Seen, Sorter},
    order_locks,
};
use crate::{
    Event, Id, Millis, NewDelivery, Payload, Queued, Result, Tx,
    sql::{Lock, Sequence},
};

/// The events of one verified request.
#[derive(Debug, Clone)]
pub struct NewEvents {
    pub tenant_id: Arc<str>,
    /// The tenant's version when the source and targets were read, if that must still be current.
    pub matched_at: Option<i64>,
    pub source: i64,
    pub nonce: Option<Nonce>,
    pub former_keys: Vec<FormerKey>,
    pub headers: Arc<str>,
    pub events: Vec<NewEvent>,
}

#[derive(Debug, Clone)]
pub struct NewEvent {
    /// Without one, the event is never a duplicate.
    pub dedup_key: Option<Digest>,
    /// Also marks a duplicate, but is remembered only when the event is new.
    pub unsigned_key: Option<Digest>,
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
        let mut sorter = Sorter::load(self, requests)?;
        let sorted: Vec<_> = (requests.iter())
            .map(|request| {
                versions
                    .check([(&request.tenant_id, request.matched_at)])
                    .and_then(|()| sorter.sort(request))
            })
            .collect();

        // Numbered only now, so that duplicates leave no gaps.
        let ids = self.next_rows(Sequence::Events, sorter.added.len())?;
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
        sorter.save(self, &ids)?;
        self.insert_events(&events)?;
        self.insert_deliveries(deliveries, now, queued)?;

        let received = |(seen, duplicate)| Received { id: Seen::id(seen, &ids), duplicate };
        Ok(sorted
            .into_iter()
            .map(|events| Ok(events?.into_iter().map(received).collect()))
            .collect())
    }
}
