//! The route that erases everything that mentions one person.

use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, extract::Input, may, replies::*, tasks::Task, wire::IdempotencyKey};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(start_erasure))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ErasureInput {
    /// It is matched as the lists' `containing` is, and is kept nowhere.
    #[schema(example = "person@example.com")]
    containing: String,
    /// Only counts.
    dry_run: Option<bool>,
}

/// Erase the messages and events that contain a text
///
/// Their deliveries, attempts and dead letters go with them, even those that are pending. The
/// task's `done` counts the messages and events.
#[utoipa::path(post, path = "/erasures", params(IdempotencyKey), request_body = ErasureInput,
    responses((status = 202, description = "The task", body = Task)))]
async fn start_erasure(
    State(app): State<App>,
    may::StartErasure(caller): may::StartErasure,
    input: Input<ErasureInput>,
) -> ReplyWith<Task> {
    let ErasureInput { containing, dry_run } = input.value;
    let caller = caller.with_repeats(input.repeatable);
    accepted(app.erasures.start(caller, containing, dry_run == Some(true)).await)
}
