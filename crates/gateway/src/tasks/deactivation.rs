//! Ending what an inactive endpoint has pending. `done` counts those deliveries.
//!
//! If the endpoint is activated meanwhile, the task ends, and what is left is sent.

use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::Result;

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    Ending,
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    match cursor {
        Cursor::Start => step.wait_for_intake(Cursor::Ending),
        Cursor::Ending => {
            // A fan-out's deliveries end as they are written, but only while the endpoint is inactive.
            let has_more = step.tx.has_outdated_fan_outs(&step.task.tenant_id)?;
            step.done = step.tx.end_pending(step.subject()?, step.rows, step.now)?;
            // Even after a short step: an outcome may have let a held row go in the middle of it.
            Ok((has_more || step.done > 0).then_some(Cursor::Ending))
        }
    }
}
