//! Counts and logs each attempt.

use hookgate_store::{Activity, Next, Settlement};

use super::StartedAttempt;
use crate::Gateway;

impl Gateway {
    /// Counts and logs an attempt.
    pub(crate) fn observe(&self, started: &StartedAttempt, settlement: &Settlement) {
        let Settlement { tenant_id, attempt, next, .. } = settlement;
        let (succeeded, dead) =
            (i64::from(*next == Next::Succeeded), i64::from(*next == Next::Dead));
        let duration_ms = attempt.duration_ms;
        self.journal.count(
            tenant_id,
            Activity { succeeded, failed: 1 - succeeded, dead, duration_ms, ..Activity::default() },
        );
        self.metrics.observe(started.job.due_at, settlement);

        let (tenant, endpoint) = (&**tenant_id, started.endpoint.endpoint_id.as_str());
        let delivery = || self.vault.ids.show(started.job.delivery);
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
}
