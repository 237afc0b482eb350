//! How an attempt looks in JSON, whether it belongs to a delivery or to a test.

use std::collections::BTreeMap;

use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::wire::Time;

word!(Trigger, "`manual` for a test, and for the first attempt after a resend or a replay.");

/// `trigger`, `url` and `request` are null if they were not recorded, or if no request was made.
#[derive(Serialize, ToSchema)]
pub struct Attempt {
    id: String,
    at: Time,
    duration_ms: i64,
    http_status: Option<i64>,
    error: Option<String>,
    /// The start of the reply's body, with the endpoint's write-only values hidden.
    response: String,
    /// Where a redirect pointed. It is never followed.
    location: Option<String>,
    /// It tried whether the receiver is back, or has room again. If it can be retried, it spends none of the delivery's attempts.
    probe: bool,
    trigger: Option<Trigger>,
    /// The URL that it used, without credentials. A caller who cannot change the endpoint sees its origin and a mask.
    url: Option<String>,
    /// The receiver's IP address, if there was a connection.
    address: Option<String>,
    request: Option<AttemptRequest>,
}

/// What an attempt sent. Later changes to the endpoint do not alter it.
#[derive(Serialize, ToSchema)]
struct AttemptRequest {
    /// `POST`, unless a transformation has changed it.
    method: String,
    /// By lower-case names, with write-only values hidden. A caller who cannot change the endpoint sees no signature.
    headers: BTreeMap<String, String>,
    /// In hex.
    body_sha256: String,
}

impl From<gateway::Attempt> for Attempt {
    fn from(attempt: gateway::Attempt) -> Self {
        let request = |gateway::AttemptRequest { method, headers, body_sha256 }| AttemptRequest {
            method,
            headers,
            body_sha256,
        };
        Self {
            id: attempt.id,
            at: Time(attempt.at),
            duration_ms: attempt.duration_ms,
            http_status: attempt.http_status,
            error: attempt.error,
            response: attempt.response,
            location: attempt.location,
            probe: attempt.probe,
            trigger: attempt.trigger.map(Trigger),
            url: attempt.url,
            address: attempt.address.map(|address| address.to_string()),
            request: attempt.request.map(request),
        }
    }
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestInput {
    #[schema(default = "endpoint.test")]
    event_type: Option<String>,
    /// When absent, the catalogue's example for that type, if there is one.
    #[schema(value_type = Option<Value>)]
    data: Option<Box<RawValue>>,
}

impl From<TestInput> for gateway::TestInput {
    fn from(TestInput { event_type, data }: TestInput) -> Self {
        Self { event_type, data }
    }
}
