//! An endpoint as callers see it.

use std::collections::BTreeMap;

use hookgate_store::{EndpointRecord, now};
use hookgate_webhook::SigningKey;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Sealed, Settings, masked_url, redaction::HIDDEN};
use crate::{Caller, Gateway, Result, Time, input::words};

#[derive(Serialize, ToSchema)]
pub struct Endpoint {
    id: String,
    tenant_id: String,
    /// Without credentials. A caller who cannot change it sees its origin and a mask.
    pub(crate) url: String,
    #[serde(flatten)]
    settings: Settings,
    active: bool,
    /// Set when Hookgate itself deactivated it.
    disabled_reason: Option<String>,
    source_id: Option<i64>,
    /// The names alone: values are write-only.
    pub(crate) headers: BTreeMap<String, String>,
    /// Whether its URL was given with a user name and password.
    has_credentials: bool,
    /// What verifies its Ed25519 signatures.
    pub(super) public_key: Option<String>,
    /// When the last earlier secret ends, during a rotation.
    overlap_until: Option<Time>,
    health: EndpointHealth,
    created_at: Time,
    /// Shown once, when it is generated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) secret: Option<String>,
}

words! {
    /// `failing` means that the breaker is open.
    pub enum HealthStatus {
        Healthy = "healthy", Degraded = "degraded", Failing = "failing", Paused = "paused", Inactive = "inactive",
    }
}

#[derive(Serialize, ToSchema)]
pub struct EndpointHealth {
    status: HealthStatus,
    reason: Option<String>,
    consecutive_failures: i64,
    failing_since: Option<Time>,
    last_failure_at: Option<Time>,
    last_error: Option<String>,
}

impl Gateway {
    pub(crate) fn show_endpoint(
        &self,
        caller: &Caller,
        record: EndpointRecord,
    ) -> Result<Endpoint> {
        let (settings, sealed) = (Settings::of(&record)?, Sealed::of(&record, &self.master_key)?);
        let key = sealed
            .secrets
            .current()
            .and_then(|secret| SigningKey::new(settings.format, secret).ok());
        Ok(Endpoint {
            health: health(&record, &settings, self.config.limits.breaker_failures),
            id: record.endpoint_id,
            tenant_id: record.tenant_id,
            url: if caller.sees_urls() { sealed.url } else { masked_url(&sealed.url) },
            settings,
            overlap_until: sealed.secrets.overlap_until(now()),
            active: record.active,
            disabled_reason: record.disabled_reason,
            source_id: record.source,
            headers: sealed.headers.into_keys().map(|name| (name, HIDDEN.into())).collect(),
            has_credentials: sealed.credentials.is_some(),
            public_key: key.and_then(|key| key.public_key()),
            created_at: Time(record.created_at),
            secret: None,
        })
    }
}

fn health(record: &EndpointRecord, settings: &Settings, breaker_failures: i64) -> EndpointHealth {
    let (failures, last_error) =
        (record.health.failures, record.health.last_error.as_deref().unwrap_or_default());
    let (status, reason) = match &record.disabled_reason {
        Some(reason) => (HealthStatus::Inactive, format!("Hookgate deactivated it: {reason}.")),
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
        None => (HealthStatus::Healthy, String::new()),
    };
    EndpointHealth {
        status,
        reason: Some(reason).filter(|reason| !reason.is_empty()),
        consecutive_failures: failures,
        failing_since: record.health.failing_since.map(Time),
        last_failure_at: record.health.last_failure_at.map(Time),
        last_error: record.health.last_error.clone(),
    }
}
