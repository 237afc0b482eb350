//! Verifying held requests again, so that those which now pass become events.
//!
//! A request is dropped only after its events are on disk. If a crash comes between the two, the
//! next recovery finds those events to be duplicates.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use hookgate_store::{HeldRequest, NewEvents, Received, Refusal, Routed, Tx, now};

use super::{
    Intake,
    live_source::{Examined, LiveSource},
    receive::examine,
};
use crate::{
    Caller, Error, Result,
    audit::{self, Deed},
    database::to_the_end,
    inbound::{Opened, find_source},
    vault::key_digest,
    work_on,
};

/// They share one commit.
const REQUESTS_AT_ONCE: usize = 100;
/// Longer than it takes to write all that can wait in memory.
const WRITING_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Recovery {
    /// Events that were stored.
    pub recovered: usize,
    /// Events that the source already had.
    pub duplicates: usize,
    /// Requests.
    pub still_held: i64,
}

/// Held requests with their ids, and their source as it is now.
struct Part {
    source: Arc<LiveSource>,
    requests: Vec<(i64, HeldRequest)>,
}

impl Intake {
    pub async fn recover(&self, caller: Caller, id: i64) -> Result<Recovery> {
        let this = self.clone();
        to_the_end(async move { this.recover_all(caller, id).await }).await
    }

    async fn recover_all(&self, caller: Caller, id: i64) -> Result<Recovery> {
        let turn = caller.turn();
        // A recovery is many commits, so its entry comes before the first.
        let begin = move |tx: &Tx, _: &mut _| {
            let tenant_id = find_source(tx, &caller, id)?.tenant_id;
            audit::record(tx, &caller, Deed::new("source.recovered", &*tenant_id, id))
                .map(|()| tenant_id)
        };
        let tenant_id = self.database.change(turn.as_deref(), begin).await?;
        let turn = Some(tenant_id.as_str());
        self.refused.holding.wait_for_all_nodes(id, WRITING_PATIENCE).await;
        // What comes later is left alone, or a flood could keep this going for ever.
        let newest = self.database.browse(turn, move |tx| Ok(tx.newest_held_request(id)?)).await?;

        let (mut recovery, mut after) = (Recovery::default(), 0);
        loop {
            let this = self.clone();
            let mut part = self.database.browse(turn, move |tx| this.part(tx, id, after)).await?;
            part.requests.retain(|(id, _)| *id <= newest);
            let Some(&(last, _)) = part.requests.last() else { break };
            if self.recover_part(part, &mut recovery).await? {
                after = last;
            }
        }
        if recovery.recovered + recovery.duplicates > 0 {
            self.refused.watch.accepted(id, true);
            self.refused.watch.review(Some(id)).await?;
        }
        let count = move |tx: &Tx| Ok(tx.count_held_requests(Some(id))?);
        Ok(Recovery { still_held: self.database.browse(turn, count).await?, ..recovery })
    }

    fn part(&self, tx: &Tx, id: i64, after: i64) -> Result<Part> {
        let record = tx.source(id)?.ok_or_else(|| Error::not_found("source"))?;
        if !record.active {
            let detail = "The source is inactive. Activate it first.";
            return Err(Error::conflict("source_inactive", detail));
        }
        let mut source = Opened::new(record, &self.vault.master_key)?;
        // A secret that has ended may have leaked, so it counts for no time at all.
        source.sealed.secrets.0.retain(|secret| secret.is_live(now()));
        let source = LiveSource::new(tx, source, &self.vault, &self.config)?;
        Ok(Part {
            source: source.ok_or_else(|| Error::not_found("source"))?.into(),
            requests: tx.held_requests(id, after, REQUESTS_AT_ONCE)?,
        })
    }

    /// False if the source's endpoints have changed, and what is left of the part must be read again.
    async fn recover_part(&self, part: Part, recovery: &mut Recovery) -> Result<bool> {
        let (mut passed, mut finished) = (Vec::new(), Vec::new());
        for (id, held) in &part.requests {
            let Some(request) = work_on(held.sealed.len(), || self.refused.holding.open(held))
            else {
                finished.push(*id);
                continue;
            };
            match examine(&part.source, &request.into(), held.arrived_at).await {
                Ok(Examined::Events(events, _)) => {
                    passed.push((*id, as_recovered(events, *id, held, &part.source)));
                }
                // Nobody waits for its answer any more.
                Ok(Examined::Handshake(_)) => finished.push(*id),
                Ok(Examined::Refused(_) | Examined::Unverified(_)) | Err(_) => {}
            }
            tokio::task::yield_now().await;
        }

        let commit = async |(id, events)| {
            let mut received = Vec::<Received>::new();
            let committed = self.commit_in_parts(events, &mut received).await;
            (id, committed, received)
        };
        let (mut is_complete, mut failure) = (true, None);
        for (id, committed, received) in join_all(passed.into_iter().map(commit)).await {
            let duplicates = received.iter().filter(|event| event.duplicate).count();
            recovery.duplicates += duplicates;
            recovery.recovered += received.len() - duplicates;
            match committed {
                Ok(Ok(())) => finished.push(id),
                Ok(Err(Refusal::Stale(_))) => is_complete = false,
                Ok(Err(_)) => {}
                Err(error) => failure = Some(error),
            }
        }
        if !finished.is_empty() {
            self.database.store.write_unsynced(move |tx| tx.drop_held_requests(&finished)).await?;
        }
        failure.map_or(Ok(is_complete), Err)
    }
}

/// An event without a key gets one from its request, so that two recoveries store it once.
fn as_recovered(
    mut request: NewEvents,
    id: i64,
    held: &HeldRequest,
    source: &LiveSource,
) -> NewEvents {
    for (index, event) in request.events.iter_mut().enumerate() {
        let key = || key_digest("held", &format!("{id} {} {index}", held.arrived_at));
        event.dedup_key.get_or_insert_with(key);
    }
    let routed = Routed::Fresh(source.routes.version);
    NewEvents { routed, received_at: Some(held.arrived_at), ..request }
}
