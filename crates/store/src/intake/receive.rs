//! Storing received events, once each, with the deliveries that forward them.

use std::sync::Arc;

use super::{
    NewEvents, Received, Refusal,
    copies::{Seen, Sorter},
    tenants::Tenants,
    writes::{Accepted, Writes},
};
use crate::{AddedEvent, Event, Millis, Payload, Queued, Result, Tx, sql::Sequence};

impl Tx<'_> {
    pub fn receive<'a>(
        &self,
        requests: &[&'a NewEvents],
        now: Millis,
        queued: &mut Queued,
    ) -> Result<Vec<Result<Vec<Received>, Refusal>>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let for_order =
            requests.iter().flat_map(|it| &it.events).any(|it| it.targets.has_ordered());
        let tenants = Tenants::read(self, requests.iter().map(|it| &it.tenant_id), for_order)?;
        let mut sorter = Sorter::load(self, requests)?;
        let mut are_wide = Vec::new();
        let sort = |&request: &&'a NewEvents| {
            tenants.check([(&request.tenant_id, request.routed)])?;
            let sorted = sorter.sort(request);
            are_wide.resize(sorter.added.len(), request.is_wide());
            sorted
        };
        let sorted: Vec<_> = requests.iter().map(sort).collect();

        // Numbered only now, so that duplicates leave no gaps.
        let ids = self.next_rows(Sequence::Events, sorter.added.len())?;
        let added = || sorter.added.iter().zip(&are_wide);
        let rows = added().map(|((_, new), is_wide)| if *is_wide { 1 } else { new.targets.len() });
        let mut rows = self.next_rows(Sequence::Messages, rows.sum())?.into_iter();
        let (mut events, mut writes) = (Vec::with_capacity(ids.len()), Writes::new(tenants));
        for ((&(request, new), &is_wide), &id) in added().zip(&ids) {
            let NewEvents { tenant_id, routed, .. } = request;
            let event = Arc::new(Event {
                id,
                tenant_id: tenant_id.clone(),
                source: request.source,
                event_id: new.event_id.clone(),
                event_type: new.event_type.clone(),
                received_at: request.received_at.unwrap_or(now),
                headers: request.headers.clone(),
                body: new.body.clone(),
                is_damaged: false,
            });
            let (payload, targets) = (Payload::Event(event.clone()), &new.targets);
            writes
                .add(Accepted { payload, tenant_id, targets, routed: *routed, is_wide }, &mut rows);
            events.push(AddedEvent { event, packed: &new.packed, created_at: now });
        }
        sorter.save(self, &ids)?;
        self.insert_events(&events)?;
        writes.save(self, now, queued)?;

        let received = |(seen, duplicate)| Received { id: Seen::id(seen, &ids), duplicate };
        Ok(sorted
            .into_iter()
            .map(|events| Ok(events?.into_iter().map(received).collect()))
            .collect())
    }
}
