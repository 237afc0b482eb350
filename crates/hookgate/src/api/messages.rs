use axum::{
    extract::{FromRequestParts, State},
    http::request::Parts,
};
use hookgate_gateway::{Accepted, Error, MessageInput};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, auth::Publisher, extract::PayloadInput, problem::Problem, replies::*};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(publish)).routes(routes!(publish_batch))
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
    Publisher(caller): Publisher,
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
    accepted(app.publish(&caller, input.value).await)
}

/// Publish several messages
///
/// All of them are stored, or none.
#[utoipa::path(post, path = "/messages/batch", request_body = Batch,
    responses((status = 202, description = "Stored", body = AcceptedBatch)))]
async fn publish_batch(
    State(app): State<App>,
    Publisher(caller): Publisher,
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
        app.publish_batch(&caller, input.value.messages)
            .await
            .map(|messages| AcceptedBatch { messages }),
    )
}

struct IdempotencyKey(Option<String>);

impl FromRequestParts<App> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let key = parts.headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes()));
        let key =
            key.transpose().map_err(|_| Error::invalid("Idempotency-Key", "is not UTF-8 text"))?;
        Ok(Self(key.map(Into::into)))
    }
}
