//! How the OpenAPI description shows a retry policy.
//!
//! A policy is stored in the form in which callers write it, so the gateway reads and writes it.
//! The types here only describe that form.

use utoipa::ToSchema;

word!(pub Format);
word!(pub EndpointKind, "A `poll` endpoint has no URL. Its workers take its deliveries at `/poll`.");
word!(pub RetryName);
word!(pub RetryOn, "`any` also retries every 4xx but 410, and a host name that does not exist.");

#[derive(serde::Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Retry {
    Named(RetryName),
    Custom(CustomRetry),
    Schedule(RetrySchedule),
}

#[derive(serde::Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RetrySchedule {
    /// The wait after each attempt but the last.
    delays_seconds: Vec<f64>,
}

#[derive(serde::Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomRetry {
    #[schema(minimum = 1, maximum = 1000)]
    max_attempts: u32,
    base_delay_seconds: f64,
    max_delay_seconds: f64,
}
