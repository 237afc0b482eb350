//! Making an endpoint's pending deliveries follow a change of `ordered`. `done` counts them.
//!
//! Until the end only a part of them is in order, so the endpoint sends nothing meanwhile.

use hookgate_store::{EndpointRecord, Millis, NewTask, QueuePlace, TaskKind, TaskRecord, Tx};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::{Result, endpoint::Settings};

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    /// A due time can move to before `after`, so passes are made until one changes nothing.
    Pass { after: Option<QueuePlace>, has_changed: bool },
}

const NEW_PASS: Cursor = Cursor::Pass { after: None, has_changed: false };

/// Belongs in the transaction that changes the setting. A switch that is under way starts over.
pub(crate) fn start(tx: &Tx, endpoint: &EndpointRecord, now: Millis) -> Result<TaskRecord> {
    let new = NewTask {
        tenant_id: &endpoint.tenant_id,
        kind: TaskKind::SwitchOrdered,
        subject: Some(endpoint.row),
        arguments: None,
    };
    let task = tx.start_task(new, now)?;
    tx.hold_lane(&task, endpoint.row)?;
    Ok(task)
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    let Cursor::Pass { after, has_changed } = cursor else { return step.wait_for_intake(NEW_PASS) };
    let endpoint = step.endpoint(step.subject()?)?;
    if !Settings::of(&endpoint)?.ordered {
        step.done = step.tx.unorder_queue(endpoint.row, step.rows)?;
        return Ok((step.done == step.rows).then_some(NEW_PASS));
    }
    // Their deliveries may belong before some that are on the queue already.
    if step.tx.has_outdated_fan_outs(&endpoint.tenant_id)? {
        return Ok(Some(NEW_PASS));
    }
    let (changed, next) = step.tx.order_queue(endpoint.row, after, step.rows)?;
    step.done = changed;
    let has_changed = has_changed || changed > 0;
    Ok(match next {
        Some(_) => Some(Cursor::Pass { after: next, has_changed }),
        None => has_changed.then_some(NEW_PASS),
    })
}
