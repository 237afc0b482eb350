//! The routes for endpoints.

mod requests;
mod retry;
mod view;

use axum::extract::State;
use hookgate_gateway::Backfill;
use utoipa_axum::routes;

use self::requests::{EndpointInput, EndpointQuery};
pub use self::view::Endpoint;
use super::{
    App, Routes,
    attempts::{Attempt, TestInput},
    auth::Customer,
    extract::{Id, Input, Paged, PayloadInput},
    replies::*,
    wire::{PageParams, Rotation},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_endpoint, list_endpoints))
        .routes(routes!(get_endpoint, update_endpoint, deactivate_endpoint))
        .routes(routes!(rotate_endpoint_secret))
        .routes(routes!(test_endpoint))
        .routes(routes!(backfill))
}

list_reply!(EndpointList { endpoints: Endpoint });

/// Create an endpoint
#[utoipa::path(post, path = "/endpoints", request_body = EndpointInput,
    responses((status = 201, description = "The endpoint, with its secret if that was generated", body = Endpoint)))]
async fn create_endpoint(
    State(app): State<App>,
    Customer(caller): Customer,
    input: Input<EndpointInput>,
) -> ReplyWith<Endpoint> {
    created(app.endpoints.create(caller, input.value.into()).await)
}

/// List endpoints
#[utoipa::path(get, path = "/endpoints", params(EndpointQuery, PageParams),
    responses((status = 200, description = "A page", body = EndpointList)))]
async fn list_endpoints(
    State(app): State<App>,
    Customer(caller): Customer,
    Paged(query, page): Paged<EndpointQuery>,
) -> Reply<EndpointList> {
    ok(app.endpoints.list(caller, query.into(), page).await)
}

/// Get an endpoint, with its health
#[utoipa::path(get, path = "/endpoints/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The endpoint", body = Endpoint)))]
async fn get_endpoint(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
) -> Reply<Endpoint> {
    ok(app.endpoints.get(caller, id).await)
}

/// Change an endpoint
#[utoipa::path(patch, path = "/endpoints/{id}", params(("id" = String, Path)), request_body = EndpointInput,
    responses((status = 200, description = "The endpoint", body = Endpoint)))]
async fn update_endpoint(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
    input: Input<EndpointInput>,
) -> Reply<Endpoint> {
    ok(app.endpoints.update(caller, id, input.value.into()).await)
}

/// Deactivate an endpoint
///
/// What is pending is cancelled, and its history stays.
#[utoipa::path(delete, path = "/endpoints/{id}", params(("id" = String, Path)), responses((status = 204, description = "Inactive")))]
async fn deactivate_endpoint(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
) -> NoContent {
    no_content(app.endpoints.deactivate(caller, id).await)
}

/// Rotate an endpoint's secret
#[utoipa::path(post, path = "/endpoints/{id}/rotate-secret", params(("id" = String, Path)), request_body = Rotation,
    responses((status = 200, description = "The endpoint, with its secret if that was generated", body = Endpoint)))]
async fn rotate_endpoint_secret(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
    input: Input<Rotation>,
) -> Reply<Endpoint> {
    ok(app.endpoints.rotate_secret(caller, id, input.value.into()).await)
}

/// Send a sample event now
///
/// It is not stored or retried. A success closes the breaker.
#[utoipa::path(post, path = "/endpoints/{id}/test", params(("id" = String, Path)), request_body = TestInput,
    responses((status = 200, description = "The attempt, whatever its outcome", body = Attempt)))]
async fn test_endpoint(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
    input: PayloadInput<TestInput>,
) -> Reply<Attempt> {
    ok(app.test_sends.send(caller, id, input.value.into()).await)
}

/// Queue what an endpoint missed
///
/// These are the matching messages for which it has no delivery, or a cancelled one.
#[utoipa::path(post, path = "/endpoints/{id}/backfill", params(("id" = String, Path)), request_body = Backfill,
    responses((status = 202, description = "How many were queued", body = Count)))]
async fn backfill(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
    input: Input<Backfill>,
) -> ReplyWith<Count> {
    accepted(app.backfill(caller, id, input.value).await)
}
