//! Routing messages and committing them, again and again until the commit takes them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use hookgate_store::{Activity, NewMessage, OutboxOrder, Published, Refusal, Routed, Tx};

use super::Intake;
use crate::{Error, Result, endpoint::Routes, work_on};

/// How long a batch is routed before other tasks get the thread. One message can cost anything
/// from a microsecond to many milliseconds, so a count would not do.
const ROUTING_TURN: Duration = Duration::from_millis(1);

/// Tenants, each with a version that it had after the request began.
pub(super) type Versions = HashMap<Arc<str>, i64>;

/// Says in an error which message of the request it is about.
pub(super) type Place = fn(Error, usize) -> Error;

impl Intake {
    /// Stores all of the messages or none. They may have at most `max_deliveries` together.
    pub(super) async fn commit_messages(
        &self,
        mut messages: Vec<NewMessage>,
        max_deliveries: usize,
        place: Place,
    ) -> Result<Vec<Published>> {
        let mut current = Versions::new();
        loop {
            if !self.route_all(&mut messages, &current, max_deliveries, place).await? {
                if messages.iter().all(|message| current.contains_key(&message.tenant_id)) {
                    return Err(too_many_deliveries(max_deliveries));
                }
                // Cached routes may count endpoints that are gone, and no commit will say so.
                current = self
                    .versions(messages.iter().map(|new| new.tenant_id.clone()).collect())
                    .await?;
                continue;
            }
            match self.committer.publish(messages.clone()).await? {
                Ok(published) => {
                    self.count_published(&messages, &published);
                    return Ok(published);
                }
                Err(Refusal::Stale(tenants)) => current.extend(tenants),
                Err(Refusal::BehindOutbox(ahead)) => {
                    for (tenant_id, last) in ahead {
                        self.wait_for_outbox(&tenant_id, last).await?;
                        let own = messages.iter_mut().filter(|new| new.tenant_id == tenant_id);
                        own.for_each(|new| new.outbox = OutboxOrder::Behind);
                    }
                }
                Err(Refusal::KeyReused(index)) => return Err(place(key_reused(), index)),
                Err(Refusal::UidTaken(index)) => {
                    let detail = "uid: another message of this tenant already has it";
                    return Err(place(Error::conflict("duplicate_id", detail), index));
                }
                Err(Refusal::NoTenant | Refusal::NonceReused) => {
                    return Err(Error::not_found("tenant"));
                }
            }
        }
    }

    /// The tenant's routes, at least as new as `version` if one is given.
    pub(super) async fn routes_of(
        &self,
        tenant_id: &Arc<str>,
        version: Option<i64>,
    ) -> Result<Arc<Routes>> {
        let is_current = move |routes: &Routes| version <= Some(routes.version);
        let load = |tx: &Tx, tenant_id: &Arc<str>| Routes::load(tx, tenant_id, None);
        let routes = self.routes.get(&self.database.store, tenant_id, is_current, load).await?;
        routes.ok_or_else(|| Error::not_found("tenant"))
    }

    /// False as soon as they pass the limit on deliveries.
    async fn route_all(
        &self,
        messages: &mut [NewMessage],
        current: &Versions,
        max_deliveries: usize,
        place: Place,
    ) -> Result<bool> {
        let (mut deliveries, mut turn_began) = (0, None);
        for (index, new) in messages.iter_mut().enumerate() {
            if index > 0 && turn_began.get_or_insert_with(Instant::now).elapsed() > ROUTING_TURN {
                tokio::task::yield_now().await;
                turn_began = None;
            }
            let version = current.get(&new.tenant_id).copied();
            let routes = self.routes_of(&new.tenant_id, version).await;
            let (routes, content) = (routes.map_err(|error| place(error, index))?, &new.content);
            new.routed = routed(&routes, version.is_some());
            let bytes_read = if routes.has_filters() { content.data.len() } else { 0 };
            new.targets = work_on(bytes_read, || routes.targets(content));
            deliveries += new.targets.len();
            if deliveries > max_deliveries {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) async fn versions(&self, ids: HashSet<Arc<str>>) -> Result<Versions> {
        let read = move |tx: &Tx| {
            let version = |id: Arc<str>| {
                let tenant = tx.tenant(&id)?.ok_or_else(|| Error::not_found("tenant"))?;
                Ok((id, tenant.version))
            };
            ids.into_iter().map(version).collect()
        };
        self.database.look_up(read).await
    }

    fn count_published(&self, messages: &[NewMessage], published: &[Published]) {
        let stored = messages.iter().zip(published).filter(|(_, published)| !published.repeat);
        for (new, _) in stored {
            self.metrics.messages.inc();
            self.journal.count(&new.tenant_id, Activity { published: 1, ..Activity::default() });
        }
    }
}

/// `is_fresh` means that the routes know of every change made before the request began.
pub(super) fn routed(routes: &Routes, is_fresh: bool) -> Routed {
    if is_fresh { Routed::Fresh(routes.version) } else { Routed::Cached(routes.version) }
}

fn key_reused() -> Error {
    let detail = "idempotency_key: was already used for a message with other content";
    Error {
        field: Some("idempotency_key".into()),
        ..Error::conflict("idempotency_key_reused", detail)
    }
}

fn too_many_deliveries(limit: usize) -> Error {
    let problem = format_args!(
        "would make more deliveries than the limit of {limit} (--max-fan-out): send fewer messages at once"
    );
    Error::invalid("body", problem).with_code("limit_exceeded")
}
