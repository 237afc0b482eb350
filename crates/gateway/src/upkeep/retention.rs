//! Removing finished work once it is old, a chunk at a time between other commits.

use hookgate_store::{History, Millis, Page, now};

use crate::{Gateway, Result, journal::MINUTE};

/// Larger than other bulk work takes, since retention has to keep up with the fastest intake.
const CHUNK: usize = 1000;
/// The longest window of the overview, and a little more.
const ACTIVITY_KEPT: Millis = 8 * 24 * 60 * MINUTE;

pub(super) async fn expire(gateway: Gateway) -> Result<()> {
    let store = &gateway.store;
    let cutoff = now().saturating_sub(gateway.config.retention.as_millis() as Millis).max(0);
    for history in [History::Messages, History::Events] {
        let mut page = Page { until: Some(cutoff), ..Page::of(CHUNK) };
        loop {
            page.after = store.write(move |tx| tx.expire(history, page)).await?;
            if page.after.is_none() {
                break;
            }
        }
    }
    while store.write(|tx| tx.expire_activity((now() - ACTIVITY_KEPT) / MINUTE)).await? {}
    Ok(store.write(|tx| tx.delete_expired_keys(now())).await?)
}
