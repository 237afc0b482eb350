//! Says how an endpoint is doing, and why, from its stored failures and its queue.

use hookgate_store::{EndpointRecord, IdKey, Tx, now};
use serde::{Deserialize, Serialize};

use super::settings::Settings;
use crate::{error::Result, time::Time, words::words};

words! {
    /// `failing` means that the breaker is open.
    pub enum HealthStatus {
        Healthy = "healthy", Degraded = "degraded", Failing = "failing", Paused = "paused", Inactive = "inactive",
    }
}

#[derive(Serialize, Deserialize)]
pub struct EndpointHealth {
    pub status: HealthStatus,
    pub reason: Option<String>,
    pub consecutive_failures: i64,
    pub failing_since: Option<Time>,
    pub last_failure_at: Option<Time>,
    pub last_error: Option<String>,
    pub held: Option<HeldKey>,
}

/// Deliveries that are due wait behind an earlier one of their ordering key,
/// which is scheduled for later.
#[derive(Serialize, Deserialize)]
pub struct HeldKey {
    pub ordering_key: Option<String>,
    pub delivery_id: String,
    pub until: Time,
    pub since: Time,
}

impl HeldKey {
    /// Of several held keys, this finds the one whose deliveries have waited longest.
    pub(super) fn of(tx: &Tx, ids: &IdKey, endpoint: i64) -> Result<Option<Self>> {
        Ok(tx.held_key(endpoint, now())?.map(|held| Self {
            ordering_key: Some(held.ordering_key).filter(|key| !key.is_empty()),
            delivery_id: ids.show(held.delivery),
            until: Time(held.until),
            since: Time(held.since),
        }))
    }

    fn reason(&self) -> String {
        let Self { delivery_id, until, .. } = self;
        let which = match &self.ordering_key {
            Some(key) => format!("with the ordering key {key}"),
            None => "without an ordering key".into(),
        };
        format!("Deliveries {which} wait behind {delivery_id}, which is scheduled for {until}.")
    }
}

pub(super) fn health(
    record: &EndpointRecord,
    settings: &Settings,
    held: Option<HeldKey>,
    breaker_failures: i64,
) -> EndpointHealth {
    let (failures, last_error) =
        (record.health.failures, record.health.last_error.as_deref().unwrap_or_default());
    let (status, reason) = match &record.disabled_reason {
        Some(reason) => {
            (HealthStatus::Inactive, format!("It was deactivated automatically: {reason}."))
        }
        None if !record.active => (HealthStatus::Inactive, "It was deactivated.".into()),
        None if settings.paused => {
            (HealthStatus::Paused, "It is paused. Deliveries wait, and spend no attempts.".into())
        }
        None if let Some(end) = record.health.wait_until.filter(|end| now() < *end) => (
            if failures >= breaker_failures {
                HealthStatus::Failing
            } else {
                HealthStatus::Degraded
            },
            format!(
                "The receiver asked for a pause with Retry-After. Deliveries wait until {}.",
                Time(end)
            ),
        ),
        None if failures >= breaker_failures => (
            HealthStatus::Failing,
            format!(
                "{failures} attempts in a row failed, the last with: {last_error}. Deliveries wait until a probe succeeds."
            ),
        ),
        None if failures > 0 => {
            (HealthStatus::Degraded, format!("The last attempt failed with: {last_error}."))
        }
        None if let Some(held) = &held => (HealthStatus::Degraded, held.reason()),
        None => (HealthStatus::Healthy, String::new()),
    };
    EndpointHealth {
        status,
        reason: Some(reason).filter(|reason| !reason.is_empty()),
        consecutive_failures: failures,
        failing_since: record.health.failing_since.map(Time),
        last_failure_at: record.health.last_failure_at.map(Time),
        last_error: record.health.last_error.clone(),
        held,
    }
}
