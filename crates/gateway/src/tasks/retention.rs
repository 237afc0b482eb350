//! Removing finished work once it is old. `done` counts messages and events.

use std::time::Duration;

use hookgate_store::{ALL_TENANTS, History, HistoryOf, Millis, NewTask, Page, TaskKind, Tx};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::Result;

const MINUTE: Millis = 60_000;
const DAY: Millis = 24 * 60 * MINUTE;
/// The longest window of the overview, and a little more.
const ACTIVITY_KEPT: Millis = 8 * DAY;
const TASKS_KEPT: Millis = 7 * DAY;
/// One subject for every run, so that there is one at a time among all nodes.
const SUBJECT: i64 = 0;

/// What is older than these goes.
#[derive(Clone, Copy)]
pub(super) struct Cutoffs {
    history: Millis,
    activity_minute: i64,
    tasks: Millis,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Cursor {
    Messages(Option<i64>),
    Events(Option<i64>),
    Rest,
}

impl Default for Cursor {
    fn default() -> Self {
        Self::Messages(None)
    }
}

impl Cutoffs {
    pub fn new(retention: Duration, now: Millis) -> Self {
        let retention = Millis::try_from(retention.as_millis()).unwrap_or(Millis::MAX);
        Self {
            history: now.saturating_sub(retention).max(0),
            activity_minute: (now - ACTIVITY_KEPT) / MINUTE,
            tasks: now - TASKS_KEPT,
        }
    }

    /// Only reads, so that a server with nothing to remove writes nothing.
    pub fn call_for_a_run(self, tx: &Tx) -> Result<bool> {
        Ok(tx.has_old_rows(self.history, self.activity_minute, self.tasks)?
            && !tx.is_task_running(TaskKind::Retention, SUBJECT)?)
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
    let (tx, cutoffs) = (step.tx, Cutoffs::new(step.retention, step.task.created_at));
    let mut expire = |history, after| -> Result<Option<i64>> {
        let page = Page { until: Some(cutoffs.history), ..step.page_to_delete(after) };
        let removed = tx.expire(HistoryOf { history, tenant_id: None, source: None }, page)?;
        step.done = removed.count;
        Ok(removed.next)
    };
    Ok(match cursor {
        Messages(after) => Some(
            expire(History::Messages, after)?.map_or(Events(None), |next| Messages(Some(next))),
        ),
        Events(after) => {
            Some(expire(History::Events, after)?.map_or(Rest, |next| Events(Some(next))))
        }
        Rest => {
            let may_be_more = tx.expire_activity(cutoffs.activity_minute)?
                || tx.expire_tasks(cutoffs.tasks, step.rows)?;
            may_be_more.then_some(Rest)
        }
    })
}
