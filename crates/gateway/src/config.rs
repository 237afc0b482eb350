//! What the operator decides.

use std::time::Duration;

use hookgate_store::DEFAULT_TENANT;
use hookgate_webhook::{EgressPolicy, HeaderPrefix};
use ipnet::IpNet;

use crate::{Format, Retention, Retry, RetryOn, Traces, ValidateMessages};

#[derive(Debug, Clone)]
pub struct Config {
    /// Without a slash at the end.
    pub public_url: String,
    /// Whether Hookgate made the admin key itself, since the operator gave none.
    pub admin_key_is_generated: bool,
    pub allow_http: bool,
    pub allow_loopback: bool,
    /// For the tenant `default` only.
    pub egress_allow: Vec<IpNet>,
    pub header_prefix: HeaderPrefix,
    pub default_retry: Retry,
    pub default_retry_on: RetryOn,
    pub default_format: Format,
    pub validate_messages: ValidateMessages,
    /// Whether a portal's users may set transformations.
    pub portal_transforms: bool,
    pub retention: Retention,
    /// `None` while tracing is off.
    pub traces: Option<Traces>,
    /// The budget for refused requests that are held, and how long they are. Either may be zero.
    pub held_bytes: usize,
    pub held_for: Duration,
    /// How long a node may be silent before its work moves.
    pub lease: Duration,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub publish_bytes: usize,
    pub batch_messages: usize,
    /// Deliveries that one publish request makes.
    pub fan_out: usize,
    pub name_bytes: usize,
    pub url_bytes: usize,
    /// Of each of an endpoint's lists and objects, as JSON.
    pub endpoint_field_bytes: usize,
    /// Of an event type's schema, and of its example.
    pub schema_bytes: usize,
    pub event_types: usize,
    /// Of a transformation: its text, and the processor time, memory and stack of one run.
    pub transform_bytes: usize,
    pub transform_time: Duration,
    pub transform_memory: usize,
    pub transform_stack: usize,
    /// Tenants whose transformations run at once.
    pub transform_processes: usize,
    /// Of a compressed body, once it is decoded.
    pub inbound_bytes: usize,
    /// Of a generic source's body.
    pub inbound_nesting: usize,
    pub active_endpoints: usize,
    /// Of a tenant, inactive ones included.
    pub stored_endpoints: usize,
    /// Replays, clearings and backfills of a tenant.
    pub running_tasks: usize,
    /// Attempts at once, on this node.
    pub in_flight: usize,
    pub in_flight_per_tenant: usize,
    /// Failures in a row that open an endpoint's breaker.
    pub breaker_failures: i64,
    /// Failing for this long deactivates an endpoint.
    pub disable_after: Duration,
}

impl Config {
    /// `own_ranges` is the tenant's stored `egress_allow`.
    pub(crate) fn egress(&self, tenant_id: &str, own_ranges: &str) -> EgressPolicy {
        let shared = self.egress_allow.iter().copied().filter(|_| tenant_id == DEFAULT_TENANT);
        let own = own_ranges.split_whitespace().filter_map(|range| range.parse().ok());
        let policy =
            EgressPolicy::default().allow_http(self.allow_http).allow_ranges(shared.chain(own));
        if self.allow_loopback { policy.allow_loopback() } else { policy }
    }
}
