//! The service that starts a backfill, which queues what an endpoint missed.

use hookgate_store::{Millis, TaskKind, Tx, now};

use crate::{
    access::Caller,
    database::Database,
    endpoint::{find, must_be_active},
    error::{Error, Result},
    tasks::{Missed, Task, Tasks},
    time::Time,
};

#[derive(Clone)]
pub struct Backfills {
    pub(crate) database: Database,
    pub(crate) tasks: Tasks,
}

impl Backfills {
    /// `until` is exclusive, and now when absent.
    pub async fn start(
        &self,
        caller: Caller,
        id: String,
        since: Time,
        until: Option<Time>,
    ) -> Result<Task> {
        if until.is_some_and(|until| until < since) {
            return Err(Error::invalid("until", "is before since"));
        }
        let until = until.map_or(Millis::MAX, |until| until.0).min(now() + 1);
        let (tasks, turn) = (self.tasks.clone(), caller.turn());
        let store = move |tx: &Tx, _: &mut _| {
            let endpoint = find(tx, &caller, &id)?;
            must_be_active(&endpoint)?;
            let missed = Missed { endpoint: endpoint.row, since: since.0, until };
            tasks.store(tx, &endpoint.tenant_id, TaskKind::Backfill, missed)
        };
        Ok(self.tasks.started(self.database.change(turn.as_deref(), store).await?))
    }
}
