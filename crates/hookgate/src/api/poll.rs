//! The route at which a poll endpoint's workers take its deliveries.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use axum::{Extension, extract::State};
use base64::prelude::{BASE64_STANDARD, Engine};
use hookgate_gateway::{self as gateway, Error, Exchange};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::Input,
    may,
    peer::Peer,
    replies::*,
    reply_memory::LargeReply,
    wire::{Time, all},
};

const LONGEST_WAIT_SECONDS: f64 = 60.0;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(poll))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Poll {
    /// The ids of deliveries that have succeeded.
    ack: Option<Vec<String>>,
    /// The deliveries that have failed, each as `ID:ATTEMPT`, so that a late report cannot end
    /// another worker's lease. Each comes again after the retry policy's wait.
    fail: Option<Vec<String>>,
    /// With 0, the call only reports.
    #[schema(default = 100, minimum = 0, maximum = 1000)]
    limit: Option<usize>,
    /// How long to wait if nothing is due.
    #[schema(default = 0, minimum = 0, maximum = 60)]
    wait_seconds: Option<f64>,
    /// How long the worker has to acknowledge what it gets.
    #[schema(default = 60, minimum = 0.1, maximum = 43200)]
    lease_seconds: Option<f64>,
}

#[derive(Serialize, ToSchema)]
struct Polled {
    deliveries: Vec<PolledDelivery>,
    /// How many of `ack` were still pending.
    acknowledged: usize,
}

#[derive(Serialize, ToSchema)]
struct PolledDelivery {
    id: String,
    event_type: Option<String>,
    /// A message's `data`, or a forwarded event's body as a string.
    #[schema(value_type = Value)]
    payload: Box<RawValue>,
    /// The exact bytes, if they are not UTF-8 or are a message that is not JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    payload_base64: Option<String>,
    message_id: Option<String>,
    source_id: Option<i64>,
    /// The `id` of the event that it forwards.
    source_event_id: Option<i64>,
    /// For a forwarded event: those of its sender's headers that go with it.
    headers: Option<BTreeMap<String, String>>,
    ordering_key: Option<String>,
    /// From 1.
    attempt: i64,
    /// When the event happened.
    timestamp: Time,
    lease_ends_at: Time,
    /// With the endpoint's `propagate_trace`: the span that the worker's own should continue.
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<String>,
}

impl From<gateway::Offered> for PolledDelivery {
    fn from(offered: gateway::Offered) -> Self {
        let json = offered.is_json.then(|| serde_json::from_slice(&offered.payload).ok()).flatten();
        let is_exact = json.is_some()
            || (offered.message_id.is_none() && str::from_utf8(&offered.payload).is_ok());
        let text = || to_raw_value(&String::from_utf8_lossy(&offered.payload)).unwrap_or_default();
        Self {
            id: offered.id,
            event_type: offered.event_type,
            payload: json.unwrap_or_else(text),
            payload_base64: (!is_exact).then(|| BASE64_STANDARD.encode(&offered.payload)),
            message_id: offered.message_id,
            source_id: offered.source_id,
            source_event_id: offered.source_event_id,
            headers: offered.headers,
            ordering_key: offered.ordering_key,
            attempt: offered.attempt,
            timestamp: Time(offered.timestamp),
            lease_ends_at: Time(offered.lease_ends_at),
            traceparent: offered.traceparent,
        }
    }
}

/// Acknowledge deliveries, and take more
///
/// The key is a poll endpoint's token. A delivery whose lease runs out has spent an attempt, and is offered again.
#[utoipa::path(post, path = "/poll", request_body = Poll,
    responses((status = 200, description = "What was due, which may be nothing", body = Polled)))]
async fn poll(
    State(app): State<App>,
    may::Poll(caller): may::Poll,
    Extension(peer): Extension<Peer>,
    input: Input<Poll>,
) -> Reply<Polled> {
    let Poll { ack, fail, limit, wait_seconds, lease_seconds } = input.value;
    let wait =
        Some(wait_seconds.unwrap_or(0.0)).filter(|it| (0.0..=LONGEST_WAIT_SECONDS).contains(it));
    let wait = wait.ok_or_else(|| {
        Error::invalid("wait_seconds", format_args!("must be from 0 to {LONGEST_WAIT_SECONDS}"))
    })?;
    let deadline = Instant::now() + Duration::from_secs_f64(wait);
    let mut exchange = Exchange {
        ack: ack.unwrap_or_default(),
        fail: fail.unwrap_or_default(),
        limit,
        lease_seconds,
        is_patient: wait > 0.0,
    };
    let mut acknowledged = 0;
    loop {
        LargeReply::reserve(&app, &peer).await?;
        let found = app.polling.exchange(&caller, exchange).await?;
        acknowledged += found.acknowledged;
        if !found.deliveries.is_empty() || limit == Some(0) {
            return ok(Ok(Polled { deliveries: all(found.deliveries), acknowledged }));
        }
        // A waiting worker holds no memory, or a few of them would use up their tenant's share.
        peer.release_reply_memory();
        let left = deadline.saturating_duration_since(Instant::now());
        // What was leased to a worker that has gone would be hidden for a whole lease.
        let has_work = peer.while_there(app.polling.wait_for_work(&caller, left));
        if left.is_zero() || has_work.await.transpose()? != Some(true) {
            return ok(Ok(Polled { deliveries: Vec::new(), acknowledged }));
        }
        exchange = Exchange { limit, lease_seconds, ..Exchange::default() };
    }
}
