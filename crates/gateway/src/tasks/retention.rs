//! Removing finished work once it is old. `done` counts messages and events, or their payloads.

use std::time::Duration;

use hookgate_store::{ALL_TENANTS, Cutoffs, History, Millis, NewTask, Page, Removed, TaskKind, Tx};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::{Result, journal::MINUTE};

const DAY: Millis = 24 * 60 * MINUTE;
/// The longest window of the overview, and a little more.
const ACTIVITY_KEPT: Millis = 8 * DAY;
const TASKS_KEPT: Millis = 7 * DAY;
/// One subject for every run, so that there is one at a time among all nodes.
const SUBJECT: i64 = 0;

/// How long each thing is kept.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub history: Duration,
    /// Without one, a payload stays for as long as its history.
    pub payloads: Option<Duration>,
    pub audit: Duration,
}

/// Each is after this row.
#[derive(Serialize, Deserialize)]
pub(super) enum Cursor {
    Messages(Option<i64>),
    Events(Option<i64>),
    MessagePayloads(Option<i64>),
    EventPayloads(Option<i64>),
    Rest,
}

impl Default for Cursor {
    fn default() -> Self {
        Self::Messages(None)
    }
}

impl Retention {
    pub(crate) fn shortest(self) -> Duration {
        self.history.min(self.audit).min(self.payloads.unwrap_or(Duration::MAX))
    }

    /// Only reads, so that a server with nothing to remove writes nothing.
    pub(super) fn calls_for_a_run(self, tx: &Tx, now: Millis) -> Result<bool> {
        Ok(tx.has_old_rows(self.cutoffs(now))?
            && !tx.is_task_running(TaskKind::Retention, SUBJECT)?)
    }

    fn cutoffs(self, now: Millis) -> Cutoffs {
        let before = |kept: Duration| {
            now.saturating_sub(kept.as_millis().try_into().unwrap_or(Millis::MAX)).max(0)
        };
        Cutoffs {
            history: before(self.history),
            payloads: self.payloads.map_or(0, before),
            audit: before(self.audit),
            tasks: now - TASKS_KEPT,
            activity_minute: (now - ACTIVITY_KEPT) / MINUTE,
        }
    }
}

pub(super) fn start(tx: &Tx, now: Millis) -> Result<()> {
    if !tx.is_task_running(TaskKind::Retention, SUBJECT)? {
        let kind = TaskKind::Retention;
        tx.start_task(
            NewTask { tenant_id: ALL_TENANTS, kind, subject: Some(SUBJECT), arguments: None },
            now,
        )?;
    }
    Ok(())
}

/// The cutoffs come from the setting of the node that takes the step. A run that was begun with a
/// short retention must not go on with it after a restart with a longer one.
pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    use Cursor::*;
    let (tx, cutoffs) = (step.tx, step.retention.cutoffs(step.task.created_at));
    let page = |after, until| Page { until: Some(until), ..step.page_to_delete(after) };
    let expire = |history, after| tx.expire(history, page(after, cutoffs.history));
    let strip = |history, after| tx.expire_payloads(history, page(after, cutoffs.payloads));
    let after_history =
        if step.retention.payloads.is_some() { MessagePayloads(None) } else { Rest };
    let (Removed { count, next }, same, following): (_, fn(_) -> _, _) = match cursor {
        Messages(after) => (expire(History::Messages, after)?, Messages, Events(None)),
        Events(after) => (expire(History::Events, after)?, Events, after_history),
        MessagePayloads(after) => {
            (strip(History::Messages, after)?, MessagePayloads, EventPayloads(None))
        }
        EventPayloads(after) => (strip(History::Events, after)?, EventPayloads, Rest),
        Rest => {
            let may_be_more = tx.expire_activity(cutoffs.activity_minute)?
                || tx.expire_tasks(cutoffs.tasks, step.rows)?
                || tx.expire_erased_keys(cutoffs.history, step.rows)?
                || tx.expire_audit(cutoffs.audit, step.rows)?;
            return Ok(may_be_more.then_some(Rest));
        }
    };
    step.done = count;
    Ok(Some(if next.is_some() { same(next) } else { following }))
}
