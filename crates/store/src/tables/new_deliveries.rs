//! Storing deliveries, and telling the dispatcher of them.

use super::queue::{Entry, QUEUE};
use crate::{
    Id, Job, Millis, Payload, Queued, Result, Target, Tx,
    intake::order_locks,
    sql::{Draft, Insert, Sequence, Value},
};

pub(crate) struct NewDelivery {
    id: Id,
    endpoint: i64,
    ordered: bool,
    payload: Payload,
    tenant_version: i64,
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

impl NewDelivery {
    pub fn new(id: Id, target: &Target, payload: Payload, tenant_version: i64) -> Self {
        Self { id, endpoint: target.endpoint, ordered: target.ordered, payload, tenant_version }
    }

    /// For one that is stored, and not held behind another.
    pub fn report(self, now: Millis, queued: &mut Queued) {
        let due_at = self.entry(now).due_at;
        let Self { id, endpoint, payload, tenant_version, .. } = self;
        if due_at > now {
            queued.wakes.push((endpoint, due_at));
        } else {
            queued.jobs.push(Job::first(id, endpoint, payload, due_at, tenant_version));
        }
    }

    fn values(&self, now: Millis) -> [Value<'_>; 9] {
        let Self { id, endpoint, payload, .. } = self;
        params![
            id.row,
            id.salt,
            payload.tenant_id(),
            *endpoint,
            payload.origin().message(),
            payload.origin().event(),
            payload.event_type(),
            payload.bytes().len(),
            now
        ]
    }

    fn entry(&self, now: Millis) -> Entry<'_> {
        let content = self.payload.message().map(|message| &message.content);
        let ordering_key = content.and_then(|content| content.ordering_key.as_deref());
        Entry {
            delivery: self.id.row,
            endpoint: self.endpoint,
            round: 1,
            due_at: content.and_then(|content| content.deliver_at).map_or(now, |at| at.max(now)),
            ordering_key: self.ordered.then(|| ordering_key.unwrap_or_default()),
        }
    }
}

impl<'v> Draft<'v> {
    /// For the draft's own messages, to endpoints that are not ordered.
    pub fn insert_deliveries(&mut self, deliveries: &'v [NewDelivery], now: Millis) {
        self.insert(&DELIVERIES, &["id", "message"], deliveries.iter().map(|new| new.values(now)));
        self.insert(
            &QUEUE,
            &["delivery"],
            deliveries.iter().map(|new| new.entry(now).values(false)),
        );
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
        self.lock(wanted.iter().flat_map(|(_, target)| order_locks(std::slice::from_ref(target))))?;
        let rows = self.next_rows(Sequence::Messages, wanted.len())?;
        let deliveries: Vec<_> = (wanted.iter().zip(rows))
            .map(|((payload, target), row)| {
                let id =
                    payload.message().map_or(Id::salted(row), |message| Id { row, ..message.id });
                NewDelivery::new(id, target, payload.clone(), 0)
            })
            .collect();
        let ids = deliveries.iter().map(|new| new.id).collect();
        self.insert_deliveries(deliveries, now, &mut Queued::default())?;
        Ok(ids)
    }
}
