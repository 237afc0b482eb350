//! The routes for health checks and metrics.

use axum::{
    Json,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, may, problem::Problem, replies::*};
use crate::process::streams;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(healthz)).routes(routes!(readyz)).routes(routes!(metrics))
}

#[derive(Serialize, ToSchema)]
struct Status {
    status: &'static str,
}

const OK: Status = Status { status: "ok" };

/// Whether the process is running
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, description = "It is", body = Status)))]
async fn healthz() -> Json<Status> {
    Json(OK)
}

/// Whether the store can be read and written
#[utoipa::path(get, path = "/readyz", security(()), responses((status = 200, description = "It can", body = Status)))]
async fn readyz(State(app): State<App>) -> Reply<Status> {
    ok(app.health.ready().await.map(|()| OK))
}

/// Prometheus metrics
///
/// For a key with the scope `metrics`. The admin key, and a read key for all tenants, work too.
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "Prometheus text", content_type = "text/plain", body = String)))]
async fn metrics(State(app): State<App>, _: may::Metrics) -> Result<Response, Problem> {
    streams::ERRORS.report_dropped(|total| app.health.set_dropped_log_lines(total));
    Ok((
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        app.health.metrics().await?,
    )
        .into_response())
}
