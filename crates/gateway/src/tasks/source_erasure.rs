//! Erasing a source that is already hidden. `done` counts its events.

use hookgate_store::{History, HistoryOf};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::Result;

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    /// After this one.
    Events(Option<i64>),
    Rest,
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    use Cursor::*;
    let (tenant_id, source) = (Some(&*step.task.tenant_id), step.subject()?);
    match cursor {
        Start => step.wait_for_intake(Events(None)),
        Events(after) => {
            let of = HistoryOf { history: History::Events, tenant_id, source: Some(source) };
            let removed = step.tx.erase_history(of, step.page_to_delete(after))?;
            step.done = removed.count;
            Ok(Some(removed.next.map_or(Rest, |next| Events(Some(next)))))
        }
        Rest => Ok((!step.tx.finish_erasing_source(source, step.rows)?).then_some(Rest)),
    }
}
