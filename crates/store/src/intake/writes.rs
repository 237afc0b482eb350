//! From a new message or event to its deliveries, or to the promise of them.

use std::sync::Arc;

use super::{Routed, Targets, tenants::Tenants};
use crate::{Id, Millis, NewDelivery, NewFanOut, Payload, Queued, Result, Tx};

/// The deliveries and fan-outs that a commit adds.
pub(super) struct Writes<'a> {
    pub tenants: Tenants,
    deliveries: Vec<NewDelivery<'a>>,
    fan_outs: Vec<NewFanOut<'a>>,
}

/// A message or an event that has its id.
pub(super) struct Accepted<'a> {
    pub payload: Payload,
    pub tenant_id: &'a Arc<str>,
    pub targets: &'a Targets,
    pub routed: Routed,
    /// Whether its request is.
    pub is_wide: bool,
}

impl<'a> Writes<'a> {
    pub fn new(tenants: Tenants) -> Self {
        Self { tenants, deliveries: Vec::new(), fan_outs: Vec::new() }
    }

    /// Returns each delivery with its endpoint's id, or none if they are left to a fan-out.
    pub fn add(
        &mut self,
        accepted: Accepted<'a>,
        rows: &mut impl Iterator<Item = i64>,
    ) -> Vec<(Id, Arc<str>)> {
        let Accepted { payload, tenant_id, targets, routed, is_wide } = accepted;
        let mut next_row = || rows.next().expect("enough rows were drawn");
        // An ordered delivery must not reach the queue before those of an earlier fan-out.
        let must_wait = || self.tenants.has_fan_outs(tenant_id) && targets.has_ordered();
        if !targets.is_empty() && (is_wide || must_wait()) {
            let (origin, version) = (payload.origin(), routed.version());
            let row = origin.message().unwrap_or_else(next_row);
            self.fan_outs.push(NewFanOut {
                row,
                tenant_id,
                event: origin.event(),
                version,
                targets,
            });
            self.tenants.note_fan_out(tenant_id);
            return Vec::new();
        }
        let version = self.tenants.version(tenant_id);
        let added = targets.iter().map(|target| {
            let delivery = NewDelivery::of(next_row(), target, payload.clone(), version);
            let id = delivery.id;
            self.deliveries.push(delivery);
            (id, target.endpoint_id.clone())
        });
        added.collect()
    }

    pub fn save(self, tx: &Tx, now: Millis, queued: &mut Queued) -> Result<()> {
        queued.has_fan_outs |= !self.fan_outs.is_empty();
        tx.insert_fan_outs(&self.fan_outs)?;
        tx.insert_deliveries(self.deliveries, now, queued)
    }
}
