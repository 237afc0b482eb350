//! Erasing a tenant that is already hidden. `done` counts its messages and events.
//!
//! The task is the installation's and knows the tenant only by its row, so no trace of it remains.

use hookgate_store::{History, HistoryOf};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::Result;

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    Messages(Option<i64>),
    Events(Option<i64>),
    /// From this minute on.
    Activity(i64),
    Rest,
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    use Cursor::*;
    let tx = step.tx;
    let Some(tenant_id) = &tx.tenant_being_erased(step.subject()?)? else { return Ok(None) };
    Ok(Some(match cursor {
        Start => return step.wait_for_intake(Messages(None)),
        Messages(after) => erase(step, History::Messages, tenant_id, after)?
            .map_or(Events(None), |next| Messages(Some(next))),
        Events(after) => erase(step, History::Events, tenant_id, after)?
            .map_or(Activity(0), |next| Events(Some(next))),
        Activity(from) => tx.erase_activity(tenant_id, from, 2 * step.rows)?.map_or(Rest, Activity),
        Rest if tx.finish_erasing_tenant(tenant_id, step.rows)? => return Ok(None),
        Rest => Rest,
    }))
}

fn erase(
    step: &mut Step,
    history: History,
    tenant_id: &str,
    after: Option<i64>,
) -> Result<Option<i64>> {
    let of = HistoryOf { history, tenant_id: Some(tenant_id), source: None };
    let removed = step.tx.erase_history(of, step.page_to_delete(after))?;
    step.done = removed.count;
    Ok(removed.next)
}
