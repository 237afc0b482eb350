//! Replaying or clearing all dead letters that match. `done` counts the deliveries that were
//! queued, or the letters that were removed.

use std::collections::BTreeMap;

use hookgate_store::{ALL_TENANTS, DeadLetterFilter, Listing, Millis, Page};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::Result;

/// Each endpoint costs several statements, however few of the letters are its own.
const ENDPOINTS_IN_A_STEP: usize = 25;

/// Which letters of the task's tenant.
#[derive(Serialize, Deserialize)]
pub(crate) struct Letters {
    pub endpoint_id: Option<String>,
    pub replayed: Option<bool>,
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    /// The newest when the task began. Those that come while it runs are left alone.
    pub last_row: i64,
    pub without_forwarding: bool,
}

/// The last row of the step before.
type Cursor = Option<i64>;

pub(super) fn clear(step: &mut Step, after: Cursor) -> Result<Option<Cursor>> {
    let found = next_rows(step, &step.arguments()?, after)?;
    step.done = step.tx.delete_dead_letters(&found.items)?;
    Ok(found.next.map(Some))
}

/// Those whose delivery is pending, or whose endpoint is inactive, are left.
pub(super) fn replay(step: &mut Step, after: Cursor) -> Result<Option<Cursor>> {
    let letters: Letters = step.arguments()?;
    let Listing { items, mut next } = next_rows(step, &letters, after)?;
    let mut by_endpoint = BTreeMap::<i64, Vec<i64>>::new();
    for (row, endpoint, delivery) in
        step.tx.deliveries_to_replay(&items, letters.since.unwrap_or(Millis::MIN))?
    {
        if by_endpoint.len() == ENDPOINTS_IN_A_STEP && !by_endpoint.contains_key(&endpoint) {
            next = Some(row - 1);
            break;
        }
        by_endpoint.entry(endpoint).or_default().push(delivery);
    }
    for endpoint in step.tx.endpoints(&Vec::from_iter(by_endpoint.keys().copied()))? {
        if endpoint.active {
            step.requeue(&endpoint, &by_endpoint[&endpoint.row])?;
        }
    }
    Ok(next.map(Some))
}

fn next_rows(step: &Step, letters: &Letters, after: Cursor) -> Result<Listing<i64>> {
    let filter = DeadLetterFilter {
        tenant_id: Some(step.task.tenant_id.clone()).filter(|id| id != ALL_TENANTS),
        endpoint_id: letters.endpoint_id.clone(),
        replayed: letters.replayed,
        without_forwarding: letters.without_forwarding,
    };
    let page = Page { since: letters.since, until: letters.until, ..step.page(after) };
    let mut found = step.tx.dead_letter_rows(&filter, page)?;
    found.items.retain(|row| *row <= letters.last_row);
    found.next.take_if(|row| *row >= letters.last_row);
    Ok(found)
}
