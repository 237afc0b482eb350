//! The route for the overview.

use axum::extract::State;
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    endpoints::Endpoint,
    extract::Query,
    may,
    replies::*,
    sources::Source,
    wire::{Time, all},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(overview))
}

word!(Window);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OverviewQuery {
    #[param(inline)]
    window: Option<Window>,
}

#[derive(Serialize, ToSchema)]
struct Overview {
    step_seconds: i64,
    series: Vec<Step>,
    backlog: Backlog,
    /// Those not replayed.
    dead_letters: i64,
    attention: Vec<Endpoint>,
    /// Up to 20 active sources that refuse all of their requests.
    failing_sources: Vec<Source>,
}

impl From<gateway::Overview> for Overview {
    fn from(overview: gateway::Overview) -> Self {
        Self {
            step_seconds: overview.step_seconds,
            series: all(overview.series),
            backlog: Backlog {
                pending: overview.backlog.pending,
                oldest_due_seconds: overview.backlog.oldest_due_seconds,
            },
            dead_letters: overview.dead_letters,
            attention: all(overview.attention),
            failing_sources: all(overview.failing_sources),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Step {
    at: Time,
    published: i64,
    received: i64,
    /// Attempts.
    succeeded: i64,
    /// Attempts.
    failed: i64,
    dead: i64,
    mean_duration_ms: Option<f64>,
}

impl From<gateway::Step> for Step {
    fn from(step: gateway::Step) -> Self {
        Self {
            at: Time(step.at),
            published: step.published,
            received: step.received,
            succeeded: step.succeeded,
            failed: step.failed,
            dead: step.dead,
            mean_duration_ms: step.mean_duration_ms,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Backlog {
    pending: i64,
    oldest_due_seconds: Option<i64>,
}

/// Recent traffic, the backlog, and the endpoints and sources that need attention
#[utoipa::path(get, path = "/overview", params(OverviewQuery), responses((status = 200, description = "The overview", body = Overview)))]
async fn overview(
    State(app): State<App>,
    may::Overview(caller): may::Overview,
    Query(query): Query<OverviewQuery>,
) -> Reply<Overview> {
    let window = query.window.map_or(gateway::Window::Hour, |window| window.0);
    ok(app.overview.get(caller, window).await)
}
