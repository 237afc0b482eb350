//! The routes that send an endpoint what it did not get.

use axum::{extract::State, response::Response};
use hookgate_gateway::{Caller, Resending};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{Id, Input},
    may,
    problem::Problem,
    tasks::{CountOrTask, Prefer, queued},
    wire::{IdempotencyKey, Time},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(backfill)).routes(routes!(recover_endpoint))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Backfill {
    since: Time,
    /// Exclusive; now when absent.
    until: Option<Time>,
}

/// Queue what an endpoint missed
///
/// These are the period's matching messages for which it has no delivery, and all that a deactivation cancelled if it was inactive in the period. A delivery that was cancelled by its id stays cancelled.
#[utoipa::path(post, path = "/endpoints/{id}/backfill", params(("id" = String, Path), Prefer, IdempotencyKey), request_body = Backfill,
    responses((status = 202, description = "How many were queued", body = CountOrTask)))]
async fn backfill(
    State(app): State<App>,
    may::Backfill(caller): may::Backfill,
    Id(id): Id,
    prefer: Prefer,
    input: Input<Backfill>,
) -> Result<Response, Problem> {
    start(app, caller, id, prefer, input, Resending::Missed).await
}

/// Queue everything that an endpoint did not get
///
/// It replays the dead letters of the period, and then does a backfill.
#[utoipa::path(post, path = "/endpoints/{id}/recover", params(("id" = String, Path), Prefer, IdempotencyKey), request_body = Backfill,
    responses((status = 202, description = "How many were queued", body = CountOrTask)))]
async fn recover_endpoint(
    State(app): State<App>,
    may::RecoverEndpoint(caller): may::RecoverEndpoint,
    Id(id): Id,
    prefer: Prefer,
    input: Input<Backfill>,
) -> Result<Response, Problem> {
    start(app, caller, id, prefer, input, Resending::MissedAndDead).await
}

async fn start(
    app: App,
    caller: Caller,
    id: String,
    prefer: Prefer,
    input: Input<Backfill>,
    what: Resending,
) -> Result<Response, Problem> {
    let (caller, Backfill { since, until }) = (caller.with_repeats(input.repeatable), input.value);
    let task = app.recoveries.start(caller, id, what, since.0, until.map(|until| until.0)).await?;
    prefer.reply(&app, [task], queued).await
}
