//! Each attempt is counted for the charts and the metrics, and logged.

use hookgate_store::{Activity, Next, Settlement};

use super::started::StartedAttempt;
use crate::{config::Limits, journal::Journal};

/// Takes a whole batch, so that the journal is locked once for all of it.
pub(crate) fn count(journal: &Journal, settlements: &[Settlement]) {
    let runs = settlements.chunk_by(|one, next| one.tenant_id == next.tenant_id);
    journal.count_all(runs.map(|run| (&run[0].tenant_id, activity(run))));
}

fn activity(settlements: &[Settlement]) -> Activity {
    let mut sum = Activity::default();
    for Settlement { next, attempt, .. } in settlements {
        sum.succeeded += i64::from(*next == Next::Succeeded);
        sum.failed += i64::from(matches!(next, Next::RetryAt(_) | Next::Dead));
        sum.dead += i64::from(*next == Next::Dead);
        sum.duration_ms += attempt.duration_ms;
    }
    sum
}

pub(super) fn log(started: &StartedAttempt, settlement: &Settlement, limits: &Limits) {
    let Settlement { tenant_id, attempt, next, health, disable, .. } = settlement;
    let (tenant, endpoint) = (&**tenant_id, started.endpoint.endpoint_id.as_str());
    let delivery = || started.delivery_id();
    let error = attempt.error.as_deref();
    if *next == Next::Dead {
        tracing::warn!(tenant, endpoint, delivery = %delivery(), error, "a delivery became a dead letter");
    } else {
        tracing::debug!(tenant, endpoint, delivery = %delivery(), status = attempt.http_status, error, "attempt");
    }
    if health.as_ref().is_some_and(|health| health.failures == limits.breaker_failures) {
        tracing::warn!(tenant, endpoint, error, "an endpoint keeps failing; its deliveries wait");
    }
    if let Some(reason) = disable {
        tracing::warn!(tenant, endpoint, reason, "an endpoint was deactivated");
    }
}
