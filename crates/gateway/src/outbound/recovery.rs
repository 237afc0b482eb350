//! The service that sends an endpoint what it has missed, or what it has had before.

use std::sync::Arc;

use hookgate_store::{Millis, Origin, TaskKind, Tx, now};
use serde::{Deserialize, Serialize};

use super::{DeliveryQuery, DeliveryStatus, deliveries::requeue_one, messages};
use crate::{
    access::Caller,
    audit::{self, Deed, Fields},
    database::Database,
    endpoint::{Route, find, must_be_active},
    error::{Error, Result},
    news::News,
    repeats::{Outcome, once},
    tasks::{Missed, Resent, Task, Tasks},
    time::Time,
    vault::Vault,
};

/// What to send of a period.
pub enum Resending {
    /// The messages for which the endpoint has no delivery.
    Missed,
    /// Those, and its dead letters.
    MissedAndDead,
    /// The deliveries that were made in the period, and have died.
    Dead,
    /// The finished deliveries that match, whatever their outcome was.
    Matching(DeliveryQuery),
}

#[derive(Serialize, Deserialize)]
struct Queued {
    tenant_id: String,
    endpoint_id: String,
}

impl Outcome for Queued {
    fn subject(&self) -> (Option<&str>, String) {
        (Some(&self.tenant_id), self.endpoint_id.clone())
    }
}

#[derive(Clone)]
pub struct Recoveries {
    pub(crate) database: Database,
    pub(crate) vault: Arc<Vault>,
    pub(crate) tasks: Tasks,
}

impl Recoveries {
    /// `until` is exclusive, and now when absent.
    pub async fn start(
        &self,
        caller: Caller,
        id: String,
        what: Resending,
        since: Time,
        until: Option<Time>,
    ) -> Result<Task> {
        if until.is_some_and(|until| until < since) {
            return Err(Error::invalid("until", "is before since"));
        }
        let until = until.map_or(Millis::MAX, |until| until.0).min(now() + 1);
        let (this, turn) = (self.clone(), caller.turn());
        let store = move |tx: &Tx, _: &mut _| {
            once(tx, &this.vault.data_key, &caller, || {
                let endpoint = find(tx, &caller, &id)?;
                must_be_active(&endpoint)?;
                let (tasks, tenant_id) = (&this.tasks, &endpoint.tenant_id);
                let period = Missed { endpoint: endpoint.row, since: since.0, until };
                let action = match what {
                    Resending::Missed => "endpoint.backfilled",
                    Resending::MissedAndDead => "endpoint.recovered",
                    Resending::Dead | Resending::Matching(_) => "endpoint.resent",
                };
                let fields = Fields::default().with("since", since).with("until", Time(until));
                audit::record(
                    tx,
                    &caller,
                    Deed::new(action, &**tenant_id, &endpoint.endpoint_id).with(fields),
                )?;
                let task = match what {
                    Resending::Missed => tasks.store(tx, tenant_id, TaskKind::Backfill, period),
                    Resending::MissedAndDead => {
                        tasks.store(tx, tenant_id, TaskKind::Recover, period)
                    }
                    Resending::Dead => {
                        let query = DeliveryQuery {
                            status: Some(DeliveryStatus::Dead),
                            ..Default::default()
                        };
                        tasks.store(tx, tenant_id, TaskKind::ResendDead, Resent { period, query })
                    }
                    Resending::Matching(query) => tasks.store(
                        tx,
                        tenant_id,
                        TaskKind::ResendDeliveries,
                        Resent { period, query },
                    ),
                };
                Ok(tasks.show(task?))
            })
        };
        self.database.change(turn.as_deref(), store).await.inspect(|_| self.tasks.wake())
    }

    /// Sends one message to one endpoint now, with a fresh set of attempts, whatever has become of it there.
    pub async fn resend_message(
        &self,
        caller: Caller,
        message_id: String,
        endpoint_id: String,
    ) -> Result<()> {
        let (vault, turn) = (self.vault.clone(), caller.turn());
        let resend = move |tx: &Tx, news: &mut Vec<News>| {
            once(tx, &vault.data_key, &caller, || {
                let (message, endpoint) = (
                    messages::find(tx, &vault.ids, &caller, &message_id)?,
                    find(tx, &caller, &endpoint_id)?,
                );
                must_be_active(&endpoint)?;
                let origin = Origin::Message(message.id.row);
                let payload = tx.payloads(&[origin])?.remove(&origin);
                let payload = payload.ok_or_else(|| {
                    Error::conflict("payload_gone", "The message's payload has been erased.")
                })?;
                match tx
                    .deliveries_of(&[origin])?
                    .into_iter()
                    .find(|it| it.endpoint == endpoint.row)
                {
                    Some(delivery) => {
                        tx.cancel(endpoint.row, &[delivery.id.row])?;
                        requeue_one(tx, &endpoint, delivery.id, news)?;
                        tx.make_due(delivery.id.row, now())?;
                    }
                    None if endpoint.source.is_some() => return Err(Error::not_found("delivery")),
                    None => {
                        _ = tx.add_deliveries(&[(payload, Route::new(&endpoint)?.target)], now())?
                    }
                }
                news.push(News::LaneChanged(endpoint.row));
                let deed = messages::deed("message.resent", &vault.ids, &message);
                audit::record(
                    tx,
                    &caller,
                    deed.with(Fields::default().with("endpoint_id", &endpoint.endpoint_id)),
                )?;
                Ok(Queued { tenant_id: endpoint.tenant_id, endpoint_id: endpoint.endpoint_id })
            })
        };
        self.database.change(turn.as_deref(), resend).await.map(drop)
    }
}
