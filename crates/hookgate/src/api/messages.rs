//! The routes that publish messages.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, State},
    http::request::Parts,
};
use bytes::Bytes;
use hookgate_gateway::{self as gateway, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{PayloadInput, idempotency_key},
    may,
    problem::Problem,
    replies::*,
    wire::{Time, all},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(publish)).routes(routes!(publish_batch))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MessageInput {
    #[schema(example = "invoice.paid")]
    event_type: String,
    /// Any JSON. It is delivered byte for byte.
    #[serde(deserialize_with = "raw_json")]
    #[schema(value_type = Value)]
    data: Bytes,
    /// The message's id when absent.
    job_id: Option<String>,
    /// When the event happened; now when absent.
    timestamp: Option<Time>,
    /// An `ordered` endpoint gets the messages of one key one at a time.
    ordering_key: Option<String>,
    /// No attempt is made before this.
    deliver_at: Option<Time>,
    /// An endpoint that has channels gets the message only if they share one.
    channels: Option<Vec<String>>,
    /// For one message, the same as the `Idempotency-Key` header.
    idempotency_key: Option<String>,
    tenant_id: Option<String>,
}

fn raw_json<'de, D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
    <&RawValue>::deserialize(from).map(|json| Bytes::copy_from_slice(json.get().as_bytes()))
}

impl From<MessageInput> for gateway::MessageInput {
    fn from(input: MessageInput) -> Self {
        Self {
            event_type: input.event_type,
            data: input.data,
            job_id: input.job_id,
            timestamp: input.timestamp.map(|time| time.0),
            ordering_key: input.ordering_key,
            deliver_at: input.deliver_at.map(|time| time.0),
            idempotency_key: input.idempotency_key,
            tenant_id: input.tenant_id,
            channels: input.channels.unwrap_or_default(),
            ..Self::default()
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Accepted {
    id: String,
    deliveries: Vec<AcceptedDelivery>,
    /// With `--validate-messages warn`: how it does not fit the catalogue.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    warnings: Vec<String>,
}

impl From<gateway::Accepted> for Accepted {
    fn from(accepted: gateway::Accepted) -> Self {
        Self { id: accepted.id, deliveries: all(accepted.deliveries), warnings: accepted.warnings }
    }
}

#[derive(Serialize, ToSchema)]
pub struct AcceptedDelivery {
    id: String,
    #[schema(value_type = String)]
    endpoint_id: Arc<str>,
}

impl From<gateway::AcceptedDelivery> for AcceptedDelivery {
    fn from(delivery: gateway::AcceptedDelivery) -> Self {
        Self { id: delivery.id, endpoint_id: delivery.endpoint_id }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    messages: Vec<MessageInput>,
}

#[derive(Serialize, ToSchema)]
struct AcceptedBatch {
    messages: Vec<Accepted>,
}

/// Publish a message
///
/// Returns once it is on disk. Its deliveries go out in the background, at least once.
#[utoipa::path(post, path = "/messages", request_body = MessageInput,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat gets the first reply; other content gets a 409")),
    responses((status = 202, description = "Stored", body = Accepted)))]
async fn publish(
    State(app): State<App>,
    may::Publish(caller): may::Publish,
    IdempotencyKey(key): IdempotencyKey,
    mut input: PayloadInput<MessageInput>,
) -> ReplyWith<Accepted> {
    if let Some(key) = key
        && input
            .value
            .idempotency_key
            .replace(key.clone())
            .is_some_and(|in_body| in_body.trim() != key)
    {
        return Err(
            Error::invalid("idempotency_key", "differs from the Idempotency-Key header").into()
        );
    }
    accepted(app.intake.publish(&caller, input.value.into()).await)
}

/// Publish several messages
///
/// All of them are stored, or none.
#[utoipa::path(post, path = "/messages/batch", request_body = Batch,
    responses((status = 202, description = "Stored", body = AcceptedBatch)))]
async fn publish_batch(
    State(app): State<App>,
    may::PublishBatch(caller): may::PublishBatch,
    IdempotencyKey(key): IdempotencyKey,
    input: PayloadInput<Batch>,
) -> ReplyWith<AcceptedBatch> {
    if key.is_some() {
        return Err(Error::invalid(
            "Idempotency-Key",
            "does not cover a batch: give each message an idempotency_key",
        )
        .into());
    }
    accepted(
        app.intake
            .publish_batch(&caller, all(input.value.messages))
            .await
            .map(|messages| AcceptedBatch { messages: all(messages) }),
    )
}

pub struct IdempotencyKey(pub Option<String>);

impl FromRequestParts<App> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        Ok(Self(idempotency_key(&parts.headers)?.map(Into::into)))
    }
}
