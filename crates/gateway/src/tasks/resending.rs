//! Sending an endpoint's finished deliveries again. `done` counts those that were queued.

use hookgate_store::{DeadLetterFilter, DeliveryFilter, Page};
use serde::{Deserialize, Serialize};

use super::{
    backfill::{self, Missed},
    step::Step,
};
use crate::{DeliveryQuery, Result, endpoint::must_be_active};

#[derive(Serialize, Deserialize)]
pub(crate) struct Resent {
    pub period: Missed,
    pub query: DeliveryQuery,
}

/// A recovery sends what died in the period, and then what the endpoint missed.
#[derive(Serialize, Deserialize)]
pub(super) enum Recovering {
    Dead(Option<i64>),
    Missed(backfill::Cursor),
}

impl Default for Recovering {
    fn default() -> Self {
        Self::Dead(None)
    }
}

pub(super) fn resend(step: &mut Step, after: Option<i64>) -> Result<Option<Option<i64>>> {
    let Resent { period, query } = step.arguments()?;
    let endpoint = step.endpoint(period.endpoint)?;
    must_be_active(&endpoint)?;
    let filter = DeliveryFilter {
        endpoint: Some(endpoint.row),
        ..query.filter_in(Some(endpoint.tenant_id.clone()))
    };
    let page = Page { since: Some(period.since), until: Some(period.until), ..step.page(after) };
    let found = step.tx.delivery_rows(&filter, page)?;
    step.requeue(&endpoint, &step.tx.with_payloads(&found.items)?)?;
    Ok(found.next.map(Some))
}

pub(super) fn recover(step: &mut Step, cursor: Recovering) -> Result<Option<Recovering>> {
    let after = match cursor {
        Recovering::Dead(after) => after,
        Recovering::Missed(cursor) => {
            return Ok(backfill::step(step, cursor)?.map(Recovering::Missed));
        }
    };
    let period: Missed = step.arguments()?;
    let endpoint = step.endpoint(period.endpoint)?;
    must_be_active(&endpoint)?;
    let filter = DeadLetterFilter {
        tenant_id: Some(endpoint.tenant_id.clone()),
        endpoint_id: Some(endpoint.endpoint_id.clone()),
        replayed: Some(false),
        without_forwarding: false,
    };
    let page = Page { since: Some(period.since), until: Some(period.until), ..step.page(after) };
    let found = step.tx.dead_letter_rows(&filter, page)?;
    let letters = step.tx.deliveries_to_replay(&found.items, period.since)?;
    step.requeue(&endpoint, &Vec::from_iter(letters.into_iter().map(|(.., delivery)| delivery)))?;
    Ok(Some(
        found
            .next
            .map_or(Recovering::Missed(Default::default()), |next| Recovering::Dead(Some(next))),
    ))
}
