//! The routes for deliveries, and how deliveries and their attempts look in JSON.

use std::collections::BTreeMap;

use axum::extract::State;
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    attempts::Attempt,
    extract::{Id, Paged},
    may,
    replies::*,
    wire::{PageParams, Time, all},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(resend))
        .routes(routes!(send_now))
}

pub fn operator_routes() -> Routes {
    Routes::new().routes(routes!(cancel))
}

word!(DeliveryStatus);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DeliveryQuery {
    /// A page of `succeeded` ones may be short or empty, and still have a `next_cursor`.
    #[param(inline)]
    status: Option<DeliveryStatus>,
    endpoint_id: Option<String>,
    message_id: Option<String>,
    /// The `id` of a forwarded event.
    source_event_id: Option<i64>,
    event_type: Option<String>,
    /// Of the last attempt: a code such as `404`, a class such as `5xx`, or `none` for no reply. A
    /// page may be short or empty, and still have a `next_cursor`.
    http_status: Option<String>,
}

impl TryFrom<DeliveryQuery> for gateway::DeliveryQuery {
    type Error = gateway::Error;

    fn try_from(query: DeliveryQuery) -> gateway::Result<Self> {
        let http_status = query.http_status.map(|text| text.parse()).transpose();
        Ok(Self {
            status: query.status.map(|status| status.0),
            endpoint_id: query.endpoint_id,
            message_id: query.message_id,
            source_event_id: query.source_event_id,
            labels: gateway::Labels::of_type(query.event_type),
            http_status: http_status
                .map_err(|problem| gateway::Error::invalid("http_status", problem))?,
            ..Self::default()
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct Delivery {
    id: String,
    tenant_id: String,
    endpoint_id: String,
    message_id: Option<String>,
    /// The `id` of the event that it forwards.
    source_event_id: Option<i64>,
    event_type: Option<String>,
    status: DeliveryStatus,
    /// The earliest that it can go.
    next_attempt_at: Option<Time>,
    /// It waits for an earlier delivery with the same ordering key.
    held: bool,
    attempt_count: i64,
    last_attempt_at: Option<Time>,
    last_http_status: Option<i64>,
    last_error: Option<String>,
    created_at: Time,
}

impl From<gateway::Delivery> for Delivery {
    fn from(delivery: gateway::Delivery) -> Self {
        Self {
            id: delivery.id,
            tenant_id: delivery.tenant_id,
            endpoint_id: delivery.endpoint_id,
            message_id: delivery.message_id,
            source_event_id: delivery.source_event_id,
            event_type: delivery.event_type,
            status: DeliveryStatus(delivery.status),
            next_attempt_at: delivery.next_attempt_at.map(Time),
            held: delivery.held,
            attempt_count: delivery.attempt_count,
            last_attempt_at: delivery.last_attempt_at.map(Time),
            last_http_status: delivery.last_http_status,
            last_error: delivery.last_error,
            created_at: Time(delivery.created_at),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct DeliveryDetail {
    #[serde(flatten)]
    delivery: Delivery,
    /// Oldest first; the last 1,000 at most.
    attempts: Vec<Attempt>,
    /// What attempts sent through a transformation, or before the endpoint's format changed, by
    /// their `body_sha256`. It leaves out `request.body`, and a transformed body over 64 KiB.
    earlier_bodies: BTreeMap<String, String>,
    /// Null if the stored payload is missing or damaged.
    request: Option<DeliveryRequest>,
    explanation: Explanation,
}

/// What an attempt would send now, before any transformation, and without its signature and its secret values.
#[derive(Serialize, ToSchema)]
struct DeliveryRequest {
    url: String,
    /// By lower-case names.
    headers: BTreeMap<String, String>,
    body: String,
    /// In hex. An attempt with the same digest sent this body.
    body_sha256: String,
}

#[derive(Serialize, ToSchema)]
struct Explanation {
    happened: String,
    next: String,
}

impl From<gateway::DeliveryDetail> for DeliveryDetail {
    fn from(detail: gateway::DeliveryDetail) -> Self {
        let gateway::Explanation { happened, next } = detail.explanation;
        let request = |gateway::DeliveryRequest { url, headers, body, body_sha256 }| {
            DeliveryRequest { url, headers, body, body_sha256 }
        };
        Self {
            delivery: detail.delivery.into(),
            attempts: all(detail.attempts),
            earlier_bodies: detail.earlier_bodies,
            request: detail.request.map(request),
            explanation: Explanation { happened, next },
        }
    }
}

list_reply!(DeliveryList { deliveries: Delivery });

/// List deliveries
#[utoipa::path(get, path = "/deliveries", params(DeliveryQuery, PageParams),
    responses((status = 200, description = "A page", body = DeliveryList)))]
async fn list_deliveries(
    State(app): State<App>,
    may::ListDeliveries(caller): may::ListDeliveries,
    Paged(query, page): Paged<DeliveryQuery>,
) -> Reply<DeliveryList> {
    ok(app.deliveries.list(caller, query.try_into()?, page).await)
}

/// Get a delivery, with its attempts
#[utoipa::path(get, path = "/deliveries/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The delivery", body = DeliveryDetail)))]
async fn get_delivery(
    State(app): State<App>,
    may::GetDelivery(caller): may::GetDelivery,
    Id(id): Id,
) -> Reply<DeliveryDetail> {
    ok(app.deliveries.get(caller, id).await)
}

/// Send a finished delivery again
///
/// It keeps its id and body, and gets a fresh set of attempts.
#[utoipa::path(post, path = "/deliveries/{id}/resend", params(("id" = String, Path)),
    responses((status = 202, description = "Pending again", body = Delivery)))]
async fn resend(
    State(app): State<App>,
    may::Resend(caller): may::Resend,
    Id(id): Id,
) -> ReplyWith<Delivery> {
    accepted(app.deliveries.resend(caller, id).await)
}

/// Make a waiting delivery due at once
///
/// It still waits while its endpoint is paused, or its breaker is open.
#[utoipa::path(post, path = "/deliveries/{id}/send-now", params(("id" = String, Path)),
    responses((status = 202, description = "Due", body = Delivery)))]
async fn send_now(
    State(app): State<App>,
    may::SendNow(caller): may::SendNow,
    Id(id): Id,
) -> ReplyWith<Delivery> {
    accepted(app.deliveries.send_now(caller, id).await)
}

/// Cancel a pending delivery
#[utoipa::path(post, path = "/deliveries/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, description = "Cancelled", body = Delivery)))]
async fn cancel(
    State(app): State<App>,
    may::Cancel(caller): may::Cancel,
    Id(id): Id,
) -> Reply<Delivery> {
    ok(app.deliveries.cancel(caller, id).await)
}
