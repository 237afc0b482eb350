//! Queuing what an endpoint missed. `done` counts the deliveries that were queued.
//!
//! It missed the matching messages or events of the period for which it has no delivery, or only
//! one that a deactivation cancelled. It also missed all that was pending when it was deactivated,
//! however old, if it was inactive at any time in the period.

use hookgate_store::{Coverage, EndpointRecord, History, HistoryOf, Millis, Origin, Page, Payload};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::{
    Result,
    endpoint::{Route, must_be_active},
    inbound::{ImportedAs, StoredHeaders},
};

/// For each delivery that a step may queue: how many of others it may read, and how much payload.
const DELIVERIES_READ: usize = 8;
const BYTES_READ: usize = 2 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Missed {
    pub endpoint: i64,
    pub since: Millis,
    pub until: Millis,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Cursor {
    #[default]
    Start,
    /// After this delivery.
    Interrupted(i64),
    /// After this message or event.
    Period(Option<i64>),
}

pub(super) fn step(step: &mut Step, cursor: Cursor) -> Result<Option<Cursor>> {
    let missed: Missed = step.arguments()?;
    let endpoint = step.endpoint(missed.endpoint)?;
    must_be_active(&endpoint)?;
    match cursor {
        Cursor::Start => step.wait_for_intake(Cursor::Interrupted(0)),
        Cursor::Interrupted(after) => {
            let next = queue_interrupted(step, &endpoint, &missed, after)?;
            Ok(Some(next.map_or(Cursor::Period(None), Cursor::Interrupted)))
        }
        Cursor::Period(after) => {
            Ok(queue_period(step, &endpoint, &missed, after)?
                .map(|next| Cursor::Period(Some(next))))
        }
    }
}

fn queue_interrupted(
    step: &mut Step,
    endpoint: &EndpointRecord,
    missed: &Missed,
    after: i64,
) -> Result<Option<i64>> {
    let mut found = step.tx.interrupted_deliveries(endpoint.row, after, step.rows)?;
    let Some(last) = found.last().map(|last| last.delivery) else { return Ok(None) };
    // Any earlier deactivation was over before the period began.
    let activated_at = step.tx.last_activation_before(endpoint.row, missed.since)?.unwrap_or(0);
    found.retain(|it| activated_at < it.deactivated_at && it.deactivated_at < missed.until);
    // The cursor can only follow a run in which the origins ascend as the deliveries do.
    let run = found.chunk_by(|a, b| a.origin.row() < b.origin.row()).next().unwrap_or_default();
    let handled = queue(step, endpoint, run.iter().map(|it| it.origin).collect())?;
    Ok(Some(if handled < found.len() { found[handled - 1].delivery } else { last }))
}

fn queue_period(
    step: &mut Step,
    endpoint: &EndpointRecord,
    missed: &Missed,
    after: Option<i64>,
) -> Result<Option<i64>> {
    let history = if endpoint.source.is_some() { History::Events } else { History::Messages };
    let of = HistoryOf { history, tenant_id: Some(&endpoint.tenant_id), source: endpoint.source };
    let page = Page { since: Some(missed.since), until: Some(missed.until), ..step.page(after) };
    let found = step.tx.history(of, page)?;
    // Whether the endpoint has missed one shows only once its deliveries are written, so it waits there.
    let unexpanded = step.tx.unexpanded(&found.items)?;
    let ready = found.items.iter().copied().take_while(|origin| !unexpanded.contains(origin));
    let handled = queue(step, endpoint, ready.collect())?;
    Ok(found.items.get(handled).map_or(found.next, |first_left| Some(first_left.row() - 1)))
}

/// Takes origins in ascending order, and returns how many it has dealt with: at least one, if any.
fn queue(step: &mut Step, endpoint: &EndpointRecord, mut origins: Vec<Origin>) -> Result<usize> {
    let (tx, route) = (step.tx, Route::new(endpoint)?);
    tx.keep_first_deliveries(&mut origins, step.rows * DELIVERIES_READ)?;
    let coverage = tx.coverage(endpoint.row, &origins)?;
    let open = Vec::from_iter((0..origins.len()).filter(|at| coverage[*at] != Coverage::Covered));
    let to_read = Vec::from_iter(open.iter().map(|at| origins[*at]));
    let fitting = tx.count_within_bytes(&to_read, step.rows * BYTES_READ)?;
    let mut payloads = tx.payloads(&to_read[..fitting])?;

    let (mut interrupted, mut missing) = (Vec::new(), Vec::new());
    for &at in &open[..fitting] {
        match (payloads.remove(&origins[at]).filter(|it| route.wants_stored(it)), coverage[at]) {
            (None, _) => {}
            (Some(_), Coverage::Interrupted(delivery)) => interrupted.push(delivery),
            (Some(payload), _) if came_with_a_letter(&payload) => {}
            (Some(payload), _) => missing.push((payload, route.target.clone())),
        }
    }
    step.requeue(endpoint, &interrupted)?;
    step.done += tx.add_deliveries(&missing, step.now)?.len();
    Ok(open.get(fitting).copied().unwrap_or(origins.len()))
}

/// The body of an imported dead letter was only ever meant for that letter's endpoint.
fn came_with_a_letter(payload: &Payload) -> bool {
    match payload {
        Payload::Message(message) => message.content.envelope.is_some(),
        Payload::Event(event) => StoredHeaders::of(event).imported == Some(ImportedAs::DeadLetter),
    }
}
