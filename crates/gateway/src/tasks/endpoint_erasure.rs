//! Erasing an endpoint that is already hidden. `done` counts its deliveries.

use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::{Result, news::News};

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    /// After this one.
    Deliveries(Option<i64>),
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    let Cursor::Deliveries(after) = cursor else {
        return step.wait_for_intake(Cursor::Deliveries(None));
    };
    let Some(endpoint) = step.tx.endpoints(&[step.subject()?])?.pop() else { return Ok(None) };
    let removed = step.tx.erase_deliveries_to(&endpoint, step.page(after))?;
    step.done = removed.count;
    if removed.next.is_none() {
        step.tx.finish_erasing_endpoint(&endpoint)?;
        step.news.push(News::LaneChanged(endpoint.row));
    }
    Ok(removed.next.map(|next| Cursor::Deliveries(Some(next))))
}
