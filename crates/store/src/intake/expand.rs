//! Turning one step's worth of [fan-outs](crate::FanOut) into deliveries.

use std::{collections::HashSet, sync::Arc};

use super::{Refusal, Routed, tenants::Tenants};
use crate::{
    Carried, FanOut, Id, Millis, NewDelivery, Queued, Result, Tx,
    sql::{Lock, Sequence, Value},
};

#[derive(Debug, Clone)]
pub struct Expansion {
    pub tenant_id: Arc<str>,
    /// The tenant's version at which the targets' `ordered`, and `inactive`, were right.
    pub version: i64,
    pub fan_outs: Vec<FanOut>,
    /// Targets that were deactivated since. Their deliveries end as the pending ones did then.
    pub inactive: Vec<i64>,
}

impl Expansion {
    pub(crate) fn deliveries(&self) -> usize {
        self.fan_outs.iter().map(|fan_out| fan_out.targets.len()).sum()
    }

    pub(crate) fn locks(&self) -> impl Iterator<Item = Lock> {
        let targets = self.fan_outs.iter().flat_map(|fan_out| &fan_out.targets);
        let ordered = targets.filter(|(_, ordered)| *ordered).map(|(endpoint, _)| endpoint);
        ordered.chain(&self.inactive).copied().map(Lock::Endpoint)
    }
}

impl Tx<'_> {
    /// Fan-outs that another node has expanded meanwhile, or that were erased, are passed over.
    pub fn expand(
        &self,
        step: &Expansion,
        now: Millis,
        queued: &mut Queued,
    ) -> Result<Result<(), Refusal>> {
        let tenants = Tenants::read(self, [&step.tenant_id].into_iter(), false)?;
        if let Err(refusal) = tenants.check([(&step.tenant_id, Routed::Fresh(step.version))]) {
            return Ok(Err(refusal));
        }
        let rows = Value::list(step.fan_outs.iter().map(|fan_out| fan_out.row));
        let taken =
            self.numbers("DELETE FROM fan_outs WHERE id = ANY(?1) RETURNING id", &[rows])?;
        let taken: HashSet<i64> = taken.into_iter().collect();
        let ours = step.fan_outs.iter().filter(|fan_out| taken.contains(&fan_out.row));
        let wanted: Vec<_> =
            ours.flat_map(|it| it.targets.iter().map(|target| (&it.subject, *target))).collect();

        let rows = self.next_rows(Sequence::Messages, wanted.len())?;
        let tenant_version = tenants.version(&step.tenant_id);
        let deliveries = wanted.iter().zip(rows).map(|(&(subject, (endpoint, ordered)), row)| {
            let id = Id { row, salt: subject.salt.unwrap_or_else(Id::new_salt) };
            NewDelivery { id, endpoint, ordered, carries: Carried::Stored(subject), tenant_version }
        });
        self.insert_deliveries(deliveries.collect(), now, queued)?;
        for &endpoint in &step.inactive {
            let added = wanted.iter().filter(|(_, (target, _))| *target == endpoint).count();
            self.end_pending(endpoint, added, now)?;
        }
        Ok(Ok(()))
    }
}
