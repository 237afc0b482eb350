//! Taking one step of any task, and ending it.
//!
//! A kind of task is a function from a cursor to the next one, or to `None` when its work is done.
//! The cursor is saved in the transaction of that work, so a crash neither repeats nor skips any.

use hookgate_store::{Millis, TaskKind, TaskRecord, Tx};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    backfill, deactivation, dead_letters, encryption, endpoint_erasure, matching, order_switch,
    resending, retention, source_erasure, step::Step, tenant_erasure,
};
use crate::{Error, Result, Retention, news::News};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Continues,
    Ended,
    /// Another node is taking a step, or has taken the last.
    NotTaken,
}

pub(crate) fn advance(
    tx: &Tx,
    row: i64,
    rows: usize,
    retention: Retention,
    now: Millis,
    news: &mut Vec<News>,
) -> Result<Progress> {
    let Some(task) = tx.lock_task(row)? else { return Ok(Progress::NotTaken) };
    let mut step = Step { tx, task: &task, rows, retention, now, news, done: 0, holds: Vec::new() };
    let cursor = match task.kind {
        TaskKind::Backfill => with_cursor(&mut step, backfill::step),
        TaskKind::ClearDeadLetters => with_cursor(&mut step, dead_letters::clear),
        TaskKind::DeactivateEndpoint => with_cursor(&mut step, deactivation::step),
        TaskKind::EraseEndpoint => with_cursor(&mut step, endpoint_erasure::step),
        TaskKind::Recover => with_cursor(&mut step, resending::recover),
        TaskKind::ResendDead | TaskKind::ResendDeliveries => {
            with_cursor(&mut step, resending::resend)
        }
        TaskKind::EraseTenant => with_cursor(&mut step, tenant_erasure::step),
        TaskKind::EraseSource => with_cursor(&mut step, source_erasure::step),
        TaskKind::EraseMatching | TaskKind::CountMatching => with_cursor(&mut step, matching::step),
        TaskKind::Encrypt => with_cursor(&mut step, encryption::step),
        TaskKind::ReplayDeadLetters => with_cursor(&mut step, dead_letters::replay),
        TaskKind::Retention => with_cursor(&mut step, retention::step),
        TaskKind::SwitchOrdered => with_cursor(&mut step, order_switch::step),
    }?;
    let (done, holds) = (task.done + step.done as i64, step.holds);
    let Some(cursor) = cursor else {
        return end(tx, &TaskRecord { done, ..task }, None, now, news);
    };
    for endpoint in holds {
        if tx.hold_lane(&task, endpoint)? {
            news.push(News::LaneChanged(endpoint));
        }
    }
    tx.save_task_step(row, &cursor, done, now)?;
    Ok(Progress::Continues)
}

/// Ends a task whose step was refused. What its earlier steps did stays done.
pub(crate) fn fail(
    tx: &Tx,
    row: i64,
    error: &Error,
    now: Millis,
    news: &mut Vec<News>,
) -> Result<Progress> {
    let Some(task) = tx.lock_task(row)? else { return Ok(Progress::NotTaken) };
    end(tx, &task, Some((error.code, &error.detail)), now, news)
}

fn with_cursor<C: Default + Serialize + DeserializeOwned>(
    step: &mut Step,
    work: fn(&mut Step, C) -> Result<Option<C>>,
) -> Result<Option<String>> {
    let saved = step.task.cursor.as_deref().map(serde_json::from_str).transpose()?;
    let next = work(step, saved.unwrap_or_default())?;
    Ok(next.as_ref().map(serde_json::to_string).transpose()?)
}

fn end(
    tx: &Tx,
    task: &TaskRecord,
    failure: Option<(&str, &str)>,
    now: Millis,
    news: &mut Vec<News>,
) -> Result<Progress> {
    news.extend(tx.release_lanes(task.id.row)?.into_iter().map(News::LaneChanged));
    if task.kind == TaskKind::Retention && task.done == 0 && failure.is_none() {
        tx.delete_task(task.id.row)?;
    } else {
        tx.end_task(task.id.row, task.done, failure, now)?;
    }
    Ok(Progress::Ended)
}
