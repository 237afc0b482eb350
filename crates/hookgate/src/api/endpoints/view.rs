//! How an endpoint looks in a reply.

use std::collections::BTreeMap;

use hookgate_gateway::{self as gateway, plain_number};
use hookgate_providers::CustomScheme;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::authentication::{OAuth2, Tls};
use super::retry::{EndpointKind, Format, Retry, RetryOn};
use crate::api::wire::Time;

#[derive(Serialize, ToSchema)]
pub struct Endpoint {
    id: String,
    tenant_id: String,
    /// Without credentials. A caller who cannot change it sees its origin and a mask. A poll endpoint has none.
    url: Option<String>,
    /// It is masked for a caller who cannot change it.
    transform: Option<String>,
    /// The names alone, since the values may be tokens.
    transform_variables: BTreeMap<String, String>,
    oauth2: Option<OAuth2>,
    tls: Option<Tls>,
    #[serde(flatten)]
    settings: EndpointSettings,
    active: bool,
    /// Set when Hookgate itself deactivated it.
    disabled_reason: Option<String>,
    source_id: Option<i64>,
    /// The names alone: values are write-only.
    headers: BTreeMap<String, String>,
    /// Whether its URL was given with a user name and password.
    has_credentials: bool,
    /// What verifies its signatures, if its secret is a private key.
    public_key: Option<String>,
    /// When the last earlier secret ends, during a rotation.
    overlap_until: Option<Time>,
    health: EndpointHealth,
    /// Its name in Svix's API.
    uid: Option<String>,
    created_at: Time,
    updated_at: Time,
    /// Shown once, when it is generated.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    /// A poll endpoint's key for `/poll`. It is shown once, and a rotation replaces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

impl From<gateway::Endpoint> for Endpoint {
    fn from(endpoint: gateway::Endpoint) -> Self {
        Self {
            id: endpoint.id,
            tenant_id: endpoint.tenant_id,
            url: Some(endpoint.url).filter(|url| !url.is_empty()),
            transform: endpoint.transform.live_code().map(Into::into),
            transform_variables: endpoint.transform.masked_variables(),
            oauth2: endpoint.oauth2.map(Into::into),
            tls: endpoint.tls.map(Into::into),
            token: endpoint.token,
            settings: endpoint.settings.into(),
            active: endpoint.active,
            disabled_reason: endpoint.disabled_reason,
            source_id: endpoint.source_id,
            headers: endpoint.headers,
            has_credentials: endpoint.has_credentials,
            public_key: endpoint.public_key,
            overlap_until: endpoint.overlap_until.map(Time),
            health: endpoint.health.into(),
            uid: endpoint.uid,
            created_at: Time(endpoint.created_at),
            updated_at: Time(endpoint.updated_at),
            secret: endpoint.secret,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct EndpointSettings {
    kind: EndpointKind,
    description: Option<String>,
    events: Vec<String>,
    channels: Vec<String>,
    format: Format,
    custom: Option<CustomScheme>,
    envelope: bool,
    metadata: BTreeMap<String, String>,
    #[schema(value_type = Retry)]
    retry: gateway::Retry,
    retry_on: RetryOn,
    retry_statuses: Vec<u16>,
    #[serde(serialize_with = "plain_number")]
    timeout_seconds: f64,
    max_concurrency: u32,
    #[schema(value_type = Option<f64>)]
    rate_limit: Option<serde_json::Number>,
    ordered: bool,
    paused: bool,
    #[schema(value_type = Option<Object>)]
    filter: Option<Map<String, Value>>,
    forward_query: bool,
    propagate_trace: bool,
}

impl From<gateway::Settings> for EndpointSettings {
    fn from(settings: gateway::Settings) -> Self {
        Self {
            kind: EndpointKind(settings.kind),
            description: settings.description,
            events: settings.events,
            channels: settings.channels,
            format: Format(settings.format),
            custom: settings.custom,
            envelope: settings.envelope,
            metadata: settings.metadata,
            retry: settings.retry,
            retry_on: RetryOn(settings.retry_on),
            retry_statuses: settings.retry_statuses,
            timeout_seconds: settings.timeout_seconds,
            max_concurrency: settings.max_concurrency,
            rate_limit: settings.rate_limit,
            ordered: settings.ordered,
            paused: settings.paused,
            filter: settings.filter,
            forward_query: settings.forward_query,
            propagate_trace: settings.propagate_trace,
        }
    }
}

word!(HealthStatus, "`failing` means that the breaker is open.");

#[derive(Serialize, ToSchema)]
struct EndpointHealth {
    status: HealthStatus,
    reason: Option<String>,
    consecutive_failures: i64,
    failing_since: Option<Time>,
    last_failure_at: Option<Time>,
    last_error: Option<String>,
    held: Option<HeldKey>,
}

impl From<gateway::EndpointHealth> for EndpointHealth {
    fn from(health: gateway::EndpointHealth) -> Self {
        Self {
            status: HealthStatus(health.status),
            reason: health.reason,
            consecutive_failures: health.consecutive_failures,
            failing_since: health.failing_since.map(Time),
            last_failure_at: health.last_failure_at.map(Time),
            last_error: health.last_error,
            held: health.held.map(Into::into),
        }
    }
}

/// Deliveries that are due wait behind an earlier one of their ordering key, whose `deliver_at` is over a minute away.
#[derive(Serialize, ToSchema)]
struct HeldKey {
    /// Null for messages that have none.
    ordering_key: Option<String>,
    /// The delivery that holds the key. Cancelling it lets the others go.
    delivery_id: String,
    /// Its `deliver_at`.
    until: Time,
    /// Since when a delivery behind it has been due.
    since: Time,
}

impl From<gateway::HeldKey> for HeldKey {
    fn from(held: gateway::HeldKey) -> Self {
        Self {
            ordering_key: held.ordering_key,
            delivery_id: held.delivery_id,
            until: Time(held.until),
            since: Time(held.since),
        }
    }
}
