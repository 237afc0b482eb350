//! Counts for the charts, and refused requests. They gather in memory and are written now and
//! then, so that neither costs a request a write; a crash loses the last few seconds of them.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use hookgate_store::{
    ALL_TENANTS, Activity, Millis, Next, REJECTIONS_KEPT, RejectionRecord, Settlement, now,
};
use parking_lot::Mutex;

use crate::{Gateway, Result, dispatch::Flight};

pub(crate) const MINUTE: Millis = 60_000;
const COMPLAIN_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Journal {
    activity: Mutex<HashMap<(Arc<str>, i64), Activity>>,
    rejections: Mutex<HashMap<i64, VecDeque<RejectionRecord>>>,
    /// Held from taking the entries until they are written, so that a reader who flushes sees all.
    flushing: tokio::sync::Mutex<()>,
    complaints: Mutex<HashMap<&'static str, Instant>>,
}

impl Journal {
    pub fn count(&self, tenant_id: &Arc<str>, activity: Activity) {
        *self.activity.lock().entry((tenant_id.clone(), now() / MINUTE)).or_default() += activity;
    }

    pub fn reject(&self, source: i64, rejection: RejectionRecord) {
        let mut rejections = self.rejections.lock();
        let latest = rejections.entry(source).or_default();
        if latest.len() == REJECTIONS_KEPT {
            latest.pop_front();
        }
        latest.push_back(rejection);
    }

    fn put_back(&self, source: i64, mut older: VecDeque<RejectionRecord>) {
        let mut rejections = self.rejections.lock();
        older.extend(rejections.remove(&source).unwrap_or_default());
        older.drain(..older.len().saturating_sub(REJECTIONS_KEPT));
        rejections.insert(source, older);
    }
}

impl Gateway {
    /// Counts and logs an attempt.
    pub(crate) fn observe(&self, flight: &Flight, settlement: &Settlement) {
        let Settlement { tenant_id, attempt, next, .. } = settlement;
        let (succeeded, dead) =
            (i64::from(*next == Next::Succeeded), i64::from(*next == Next::Dead));
        let duration_ms = attempt.duration_ms;
        self.journal.count(
            tenant_id,
            Activity { succeeded, failed: 1 - succeeded, dead, duration_ms, ..Activity::default() },
        );
        self.metrics.observe(flight, settlement);

        let (tenant, endpoint) = (&**tenant_id, flight.endpoint.endpoint_id.as_str());
        let delivery = || self.ids.show(flight.job.delivery);
        let error = attempt.error.as_deref();
        if *next == Next::Dead {
            tracing::warn!(tenant, endpoint, delivery = %delivery(), error, "a delivery became a dead letter");
        } else {
            tracing::debug!(tenant, endpoint, delivery = %delivery(), status = attempt.http_status, error, "attempt");
        }
        if settlement
            .health
            .as_ref()
            .is_some_and(|health| health.failures == self.config.limits.breaker_failures)
        {
            tracing::warn!(
                tenant,
                endpoint,
                error,
                "an endpoint keeps failing; its deliveries wait"
            );
        }
        if let Some(reason) = &settlement.disable {
            tracing::warn!(tenant, endpoint, reason, "an endpoint was deactivated");
        }
    }

    /// Logs a fault that may repeat many times a second, once in a while.
    pub fn complain(&self, what: &'static str, error: impl std::fmt::Display) {
        let mut complaints = self.journal.complaints.lock();
        if complaints.get(what).is_none_or(|last| last.elapsed() >= COMPLAIN_EVERY) {
            complaints.insert(what, Instant::now());
            tracing::warn!(%error, "{what}");
        }
    }

    pub(crate) async fn flush_journal(&self) -> Result<()> {
        self.flush_rejections().await?;
        let _flushing = self.journal.flushing.lock().await;
        let mut rows = BTreeMap::<_, Activity>::new();
        for ((tenant_id, minute), activity) in std::mem::take(&mut *self.journal.activity.lock()) {
            *rows.entry((minute, ALL_TENANTS.into())).or_default() += activity;
            rows.insert((minute, tenant_id), activity);
        }
        for chunk in Vec::from_iter(rows).chunks(200).map(<[_]>::to_vec) {
            let write = move |tx: &hookgate_store::Tx| {
                chunk.iter().try_for_each(|((minute, tenant_id), activity)| {
                    tx.add_activity(tenant_id, *minute, *activity)
                })
            };
            self.store.write(write).await?;
        }
        Ok(())
    }

    pub(crate) async fn flush_rejections(&self) -> Result<()> {
        let _flushing = self.journal.flushing.lock().await;
        let rejections = std::mem::take(&mut *self.journal.rejections.lock());
        let mut written = Ok(());
        for (source, latest) in rejections {
            if written.is_ok() {
                let rows = Vec::from(latest.clone());
                written = self.store.write(move |tx| tx.add_rejections(source, &rows)).await;
            }
            // What was refused while the store was away is what an operator most wants to see.
            if written.is_err() {
                self.journal.put_back(source, latest);
            }
        }
        Ok(written?)
    }
}
