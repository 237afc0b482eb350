//! The route that queues what an endpoint missed.

use axum::{extract::State, response::Response};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::PortalManager,
    extract::{Id, Input},
    problem::Problem,
    tasks::{CountOrTask, Prefer, queued},
    wire::Time,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(backfill))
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
#[utoipa::path(post, path = "/endpoints/{id}/backfill", params(("id" = String, Path), Prefer), request_body = Backfill,
    responses((status = 202, description = "How many were queued", body = CountOrTask)))]
async fn backfill(
    State(app): State<App>,
    PortalManager(caller): PortalManager,
    Id(id): Id,
    prefer: Prefer,
    input: Input<Backfill>,
) -> Result<Response, Problem> {
    let Backfill { since, until } = input.value;
    let task = app.backfills.start(caller, id, since.0, until.map(|until| until.0)).await?;
    prefer.reply(&app, [task], queued).await
}
