//! This module notices when a source refuses all of its requests, and when it has recovered.
//!
//! Each node counts the refusals that it has seen in a row. But genuine events may be going to
//! another node. So a source is marked as failing only if the store shows that it has accepted no
//! event in the meantime.

use std::collections::{HashMap, HashSet};

use hookgate_store::{Millis, Notice, SourceFailure, SourceRecord, Tx, now};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    database::Database,
    endpoint::pattern::{SOURCE_FAILING, SOURCE_RECOVERED},
    error::Result,
    news::News,
    time::Time,
};

/// Fewer than this may be a stray request or two.
const REFUSALS_IN_A_ROW: usize = 3;
/// A busy source is not failing because a few forged requests came between two of its events.
const QUIET_FOR: Millis = 5000;

pub(crate) struct SourceWatch {
    database: Database,
    state: Mutex<State>,
    /// Held during a review, so that a reader who asks for one sees the result of the one before.
    reviewing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    runs: HashMap<i64, Run>,
    /// Failing sources that have accepted a request since.
    mended: HashSet<i64>,
}

/// A source's refusals since it last accepted a request on this node.
#[derive(Clone, Default)]
struct Run {
    /// Of the latest ones, oldest first.
    times: [Option<Millis>; REFUSALS_IN_A_ROW],
    reason: String,
    is_reviewed: bool,
}

enum Finding {
    /// It has just become so, in this tenant.
    Failing(String),
    Unchanged,
    TooEarly,
}

impl SourceWatch {
    pub fn new(database: Database) -> Self {
        Self { database, state: Mutex::default(), reviewing: Default::default() }
    }

    pub fn refused(&self, source: i64, reason: &str) {
        let mut state = self.state.lock();
        let run = state.runs.entry(source).or_default();
        run.times.rotate_left(1);
        run.times[REFUSALS_IN_A_ROW - 1] = Some(now());
        reason.clone_into(&mut run.reason);
        run.is_reviewed = false;
    }

    pub fn accepted(&self, source: i64, was_failing: bool) {
        let mut state = self.state.lock();
        if !state.runs.is_empty() {
            state.runs.remove(&source);
        }
        if was_failing {
            state.mended.insert(source);
        }
    }

    /// Stores what this node has learnt of one source's health, or of all, and tells the operator.
    pub async fn review(&self, only: Option<i64>) -> Result<()> {
        let _turn = self.reviewing.lock().await;
        let is_wanted = |source: &i64| only.is_none_or(|only| only == *source);
        let mended = Vec::from_iter(self.state.lock().mended.iter().copied().filter(is_wanted));
        for source in mended {
            self.end_failure(source).await?;
        }
        let is_due = |run: &Run| !run.is_reviewed && run.times[0].is_some();
        let due = {
            let runs = &self.state.lock().runs;
            let due = runs.iter().filter(|(source, run)| is_wanted(source) && is_due(run));
            Vec::from_iter(due.map(|(source, run)| (*source, run.clone())))
        };
        for (source, run) in due {
            self.review_run(source, run).await?;
        }
        Ok(())
    }

    async fn review_run(&self, source: i64, run: Run) -> Result<()> {
        let Run { times, reason, .. } = run;
        let failure = SourceFailure { reason: reason.clone(), since: times[0].unwrap_or_default() };
        let write = move |tx: &Tx| begin_failure(tx, source, &failure);
        let finding = self.database.store.write_unsynced(write).await?;
        if let Finding::Failing(tenant) = &finding {
            tracing::warn!(tenant, source, reason, "a source refuses all of its requests");
            self.announce(source);
        }
        let mut state = self.state.lock();
        match (state.runs.get_mut(&source), finding) {
            // It accepted a request meanwhile, without knowing that it would be failing.
            (None, Finding::Failing(_)) => _ = state.mended.insert(source),
            (None, _) | (_, Finding::TooEarly) => {}
            (Some(run), _) => run.is_reviewed = run.times == times,
        }
        Ok(())
    }

    async fn end_failure(&self, source: i64) -> Result<()> {
        let write = move |tx: &Tx| {
            let Some(record) = tx.source(source)? else { return Ok(None) };
            if !tx.end_source_failure(source)? {
                return Ok(None);
            }
            notify(tx, SOURCE_RECOVERED, &record, json!({})).map(|()| Some(record.tenant_id))
        };
        if let Some(tenant) = self.database.store.write_unsynced(write).await? {
            tracing::info!(tenant, source, "a source accepts requests again");
            self.announce(source);
        }
        self.state.lock().mended.remove(&source);
        Ok(())
    }

    fn announce(&self, source: i64) {
        self.database.announcer.spread(News::SourceChanged(source));
        self.database.announcer.hear(News::Outbox);
    }
}

fn begin_failure(tx: &Tx, source: i64, failure: &SourceFailure) -> Result<Finding> {
    let Some(record) = tx.source(source)? else { return Ok(Finding::Unchanged) };
    if tx.has_event_since(source, failure.since + 1)? {
        return Ok(Finding::Unchanged);
    }
    if tx.source_failure(source)?.is_some() {
        tx.save_source_failure(source, failure)?;
        return Ok(Finding::Unchanged);
    }
    if tx.has_event_since(source, now() - QUIET_FOR)? {
        return Ok(Finding::TooEarly);
    }
    tx.save_source_failure(source, failure)?;
    let data = json!({"reason": failure.reason, "failing_since": Time(failure.since)});
    notify(tx, SOURCE_FAILING, &record, data).map(|()| Finding::Failing(record.tenant_id))
}

fn notify(tx: &Tx, event_type: &'static str, source: &SourceRecord, mut data: Value) -> Result<()> {
    data["tenant_id"] = json!(source.tenant_id);
    data["source_id"] = json!(source.id);
    let notice = Notice { event_type, data: data.to_string().into() };
    Ok(tx.insert_notices([&notice].into_iter(), now())?)
}
