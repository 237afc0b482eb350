//! Finishing what is committed but not yet on the queue: outbox entries, and fan-outs.
//!
//! Both are rows in the store, so any node can take them, also after a crash. Each step goes
//! through the committer like a request, in its tenant's turn. The commit removes the rows that it
//! takes, and so two nodes that read the same rows do the work once.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use hookgate_store::{Expansion, NewMessage, OutboxEntry, OutboxOrder, Tx};
use tokio::{task::JoinSet, time::timeout};

use super::Intake;
use crate::{
    Complaints, Error, Result,
    endpoint::{Settings, is_own_event},
    work_on,
};

/// Tenants whose steps are in memory at once.
const STEPS_AT_ONCE: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// Another node may be doing the work that a caller waits for, and does not say when it is done.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

enum Step {
    Expand(Expansion),
    Publish {
        entries: Vec<OutboxEntry>,
        version: i64,
    },
    /// The tenant has been erased.
    Discard,
}

impl Intake {
    /// Runs for as long as the gateway does.
    pub(crate) async fn keep_finishing(self, complaints: Complaints) {
        loop {
            match self.step_each_tenant(&complaints).await {
                Ok(true) => {}
                Ok(false) => self.has_unfinished.notified().await,
                Err(error) => {
                    complaints.complain("cannot take from the outbox, or expand a fan-out", error);
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// Returns once the tenant's outbox holds nothing up to the row `last`.
    pub(super) async fn wait_for_outbox(&self, tenant_id: &Arc<str>, last: i64) -> Result<()> {
        let tenant_id = tenant_id.clone();
        let is_taken = move |tx: &Tx| {
            Ok(tx.first_in_outbox(&tenant_id)?.is_none_or(|first| first > last).then_some(()))
        };
        Box::pin(self.wait_for(is_taken)).await
    }

    /// Reads after each step, until `read` finds what it waits for.
    pub(super) async fn wait_for<T: Send + 'static>(
        &self,
        read: impl Fn(&Tx) -> Result<Option<T>> + Clone + Send + 'static,
    ) -> Result<T> {
        loop {
            let progress = pin!(self.progress.notified());
            if let Some(found) = self.database.look_up(read.clone()).await? {
                return Ok(found);
            }
            self.committer.failure().map_or(Ok(()), Err)?;
            self.has_unfinished.notify_one();
            let _ = timeout(LOOK_AGAIN_AFTER, progress).await;
        }
    }

    /// False when there was nothing to do. It fails only if every tenant's step did, so that one
    /// tenant's trouble does not slow the others.
    async fn step_each_tenant(&self, complaints: &Complaints) -> Result<bool> {
        let tenants = self.database.look_up(|tx| Ok(tx.tenants_with_unfinished_intake()?)).await?;
        let mut outcomes = Vec::new();
        for some in tenants.chunks(STEPS_AT_ONCE) {
            let steps = some
                .iter()
                .map(|tenant_id| self.clone().step(tenant_id.as_str().into(), complaints.clone()));
            outcomes.extend(JoinSet::from_iter(steps).join_all().await);
            self.progress.notify_waiters();
        }
        match outcomes.iter().find_map(|outcome| outcome.clone().err()) {
            Some(error) if outcomes.iter().all(Result::is_err) => return Err(error),
            Some(error) => complaints.complain("cannot finish a tenant's intake", error),
            None => {}
        }
        Ok(!tenants.is_empty())
    }

    async fn step(self, tenant_id: Arc<str>, complaints: Complaints) -> Result<()> {
        let id = tenant_id.clone();
        match self.database.look_up(move |tx| next_step(tx, id)).await? {
            // If the tenant has changed meanwhile, the next step reads it again.
            Step::Expand(expansion) => Ok(self.committer.expand(expansion).await.map(drop)?),
            Step::Publish { entries, version } => {
                self.publish_entries(tenant_id, entries, version, &complaints).await
            }
            Step::Discard => {
                let turn = tenant_id.clone();
                let discard =
                    move |tx: &Tx, _: &mut _| Ok(tx.discard_unfinished_intake(&tenant_id)?);
                self.database.change(Some(&turn), discard).await
            }
        }
    }

    async fn publish_entries(
        &self,
        tenant_id: Arc<str>,
        mut entries: Vec<OutboxEntry>,
        version: i64,
        complaints: &Complaints,
    ) -> Result<()> {
        // Hookgate's own events are not worth storing for nobody.
        let routes = self.routes_of(&tenant_id, Some(version)).await?;
        let is_unwanted = |OutboxEntry { content, .. }: &mut OutboxEntry| {
            is_own_event(&content.event_type) && routes.targets(content).is_empty()
        };
        let unwanted = Vec::from_iter(entries.extract_if(.., is_unwanted).map(|entry| entry.row));
        if !unwanted.is_empty() {
            let remove = move |tx: &Tx, _: &mut _| Ok(tx.remove_from_outbox(&unwanted)?);
            self.database.change(Some(&tenant_id), remove).await?;
        }

        let bytes = entries.iter().map(|entry| entry.content.data.len()).sum();
        let key = &self.vault.data_key.payloads;
        let message = |entry: OutboxEntry| NewMessage {
            outbox: OutboxOrder::Entry(entry.row),
            ..NewMessage::new(key, tenant_id.clone(), entry.content).keyed(entry.idempotency_key)
        };
        let messages: Vec<_> = work_on(bytes, || entries.into_iter().map(message).collect());
        // The application's transaction has committed, so a fault can be reported but not refused.
        for new in messages.iter().filter(|new| !is_own_event(&new.content.event_type)) {
            if let Some(fault) = self.validation.fault_of(&new.content).await? {
                complaints
                    .complain("a message from the outbox does not fit the catalogue", fault.detail);
            }
        }
        self.commit_messages(messages, usize::MAX, |error: Error, _| error).await.map(drop)
    }
}

/// Fan-outs come first, so that they cannot pile up behind a busy outbox.
fn next_step(tx: &Tx, tenant_id: Arc<str>) -> Result<Step> {
    let Some(version) = tx.tenant(&tenant_id)?.map(|tenant| tenant.version) else {
        return Ok(Step::Discard);
    };
    let fan_outs = tx.next_fan_outs(&tenant_id)?;
    if fan_outs.is_empty() {
        return Ok(Step::Publish { entries: tx.next_in_outbox(&tenant_id)?, version });
    }
    let mut expansion = Expansion { tenant_id, version, fan_outs, inactive: Vec::new() };
    if expansion.fan_outs.iter().any(|fan_out| fan_out.is_outdated) {
        read_targets_again(tx, &mut expansion)?;
    }
    Ok(Step::Expand(expansion))
}

fn read_targets_again(tx: &Tx, Expansion { fan_outs, inactive, .. }: &mut Expansion) -> Result<()> {
    let targets = fan_outs.iter().flat_map(|fan_out| &fan_out.targets);
    let (mut ordered, mut stored) = (HashSet::new(), HashSet::new());
    for endpoint in tx.endpoints(&Vec::from_iter(targets.map(|(endpoint, _)| *endpoint)))? {
        if endpoint.is_being_erased {
            continue;
        }
        stored.insert(endpoint.row);
        ordered.extend(Settings::of(&endpoint)?.ordered.then_some(endpoint.row));
        inactive.extend((!endpoint.active).then_some(endpoint.row));
    }
    for fan_out in fan_outs.iter_mut() {
        fan_out.targets.retain(|(endpoint, _)| stored.contains(endpoint));
    }
    for (endpoint, is_ordered) in fan_outs.iter_mut().flat_map(|fan_out| &mut fan_out.targets) {
        *is_ordered = ordered.contains(endpoint);
    }
    Ok(())
}
