//! Queuing what an endpoint missed.

use std::{collections::HashSet, sync::Arc};

use hookgate_store::{
    EndpointRecord, EventFilter, MessageFilter, Origin, Page, Payload, Status, Tx, now,
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::deliveries::requeue;
use crate::{
    Caller, Error, Gateway, Result, Time,
    endpoint::{Route, find, must_be_active},
    news::News,
    upkeep::CHUNK,
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Backfill {
    since: Time,
    /// Exclusive; now when absent.
    until: Option<Time>,
}

impl Gateway {
    /// Queues the matching messages, or its source's events, for which the endpoint has no delivery
    /// or a cancelled one. Returns how many.
    pub async fn backfill(&self, caller: Caller, id: String, range: Backfill) -> Result<usize> {
        if range.until.is_some_and(|until| until < range.since) {
            return Err(Error::invalid("until", "is before since"));
        }
        let until = range.until.map_or(i64::MAX, |until| until.0).min(now() + 1);
        let mut page = Page { since: Some(range.since.0), until: Some(until), ..Page::of(CHUNK) };
        self.to_the_end(|gateway| async move {
            let mut count = 0;
            loop {
                let (caller, id) = (caller.clone(), id.clone());
                let chunk = gateway
                    .change(move |_, tx, news| fill(tx, &find(tx, &caller, &id)?, page, news));
                let (queued, next) = chunk.await?;
                count += queued;
                page.after = next;
                if next.is_none() {
                    return Ok(count);
                }
            }
        })
        .await
    }
}

/// Returns how many of the page it queued, and the next page's `after`.
fn fill(
    tx: &Tx,
    endpoint: &EndpointRecord,
    page: Page,
    news: &mut Vec<News>,
) -> Result<(usize, Option<i64>)> {
    must_be_active(endpoint)?;
    let (route, tenant_id) = (Route::new(endpoint)?, Some(endpoint.tenant_id.clone()));
    let (mut payloads, next): (Vec<_>, _) = if endpoint.source.is_some() {
        let found = tx.list_events(
            &EventFilter { tenant_id, source: endpoint.source, ..Default::default() },
            page,
        )?;
        (found.items.into_iter().map(Arc::new).map(Payload::Event).collect(), found.next)
    } else {
        let found = tx.list_messages(&MessageFilter { tenant_id, ..Default::default() }, page)?;
        (found.items.into_iter().map(Arc::new).map(Payload::Message).collect(), found.next)
    };
    payloads.retain(|payload| route.wants_stored(payload));

    let origins: Vec<Origin> = payloads.iter().map(Payload::origin).collect();
    let existing = tx.deliveries_to(endpoint.row, &origins)?;
    let (cancelled, others): (Vec<_>, Vec<_>) =
        existing.iter().partition(|delivery| delivery.status == Status::Cancelled);
    let mut covered: HashSet<_> = others.iter().map(|delivery| delivery.origin).collect();
    let cancelled: Vec<_> = cancelled
        .iter()
        .filter(|delivery| covered.insert(delivery.origin))
        .map(|d| d.id.row)
        .collect();
    let missing = payloads.into_iter().filter(|payload| !covered.contains(&payload.origin()));
    let missing: Vec<_> = missing.map(|payload| (payload, route.target.clone())).collect();

    let count =
        requeue(tx, endpoint, &cancelled, news)? + tx.add_deliveries(&missing, now())?.len();
    Ok((count, next))
}
