//! The routes for endpoints.

mod authentication;
mod requests;
mod retry;
mod view;

use axum::{Json, extract::State, http::StatusCode, response::Response};
use utoipa_axum::routes;

use self::requests::EndpointQuery;
pub use self::{requests::EndpointInput, view::Endpoint};
use super::{
    App, Routes,
    attempts::{Attempt, TestInput},
    extract::{Id, IdBeforeQuery, Input, Paged, PayloadInput, Query},
    may,
    problem::Problem,
    replies::*,
    tasks::{Prefer, Task},
    wire::{Deletion, IdempotencyKey, PageParams, Rotation},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_endpoint, list_endpoints))
        .routes(routes!(get_endpoint, put_endpoint, update_endpoint, deactivate_endpoint))
        .routes(routes!(rotate_endpoint_secret))
        .routes(routes!(test_endpoint))
}

list_reply!(EndpointList { endpoints: Endpoint });

/// Create an endpoint
#[utoipa::path(post, path = "/endpoints", params(IdempotencyKey), request_body = EndpointInput,
    responses((status = 201, description = "The endpoint, with its secret if that was generated", body = Endpoint)))]
async fn create_endpoint(
    State(app): State<App>,
    may::CreateEndpoint(caller): may::CreateEndpoint,
    input: Input<EndpointInput>,
) -> ReplyWith<Endpoint> {
    created(app.endpoints.create(caller.with_repeats(input.repeatable), input.value.into()).await)
}

/// List endpoints
#[utoipa::path(get, path = "/endpoints", params(EndpointQuery, PageParams),
    responses((status = 200, description = "A page", body = EndpointList)))]
async fn list_endpoints(
    State(app): State<App>,
    may::ListEndpoints(caller): may::ListEndpoints,
    Paged(query, page): Paged<EndpointQuery>,
) -> Reply<EndpointList> {
    ok(app.endpoints.list(caller, query.into(), page).await)
}

/// Get an endpoint, with its health
#[utoipa::path(get, path = "/endpoints/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The endpoint", body = Endpoint)))]
async fn get_endpoint(
    State(app): State<App>,
    may::GetEndpoint(caller): may::GetEndpoint,
    Id(id): Id,
) -> Reply<Endpoint> {
    ok(app.endpoints.get(caller, id).await)
}

/// Create or replace an endpoint
///
/// A field that is left out is reset, except for `secret` and `uid`.
#[utoipa::path(put, path = "/endpoints/{id}", params(("id" = String, Path), Prefer), request_body = EndpointInput,
    responses((status = 200, description = "Replaced", body = Endpoint),
        (status = 201, description = "Created, with its secret if that was generated", body = Endpoint),
        (status = 202, description = "The task, if there is one", body = Task)))]
async fn put_endpoint(
    State(app): State<App>,
    may::PutEndpoint(caller): may::PutEndpoint,
    Id(id): Id,
    prefer: Prefer,
    input: Input<EndpointInput>,
) -> Result<Response, Problem> {
    let (endpoint, tasks, is_new) = app.endpoints.put(caller, id, input.value.into()).await?;
    prefer.reply(&app, tasks, |_| created_or_replaced::<Endpoint>(Ok((endpoint, is_new)))).await
}

/// Change an endpoint
///
/// A deactivation or a change of `ordered` is applied to what is pending by a task.
#[utoipa::path(patch, path = "/endpoints/{id}", params(("id" = String, Path), Prefer), request_body = EndpointInput,
    responses((status = 200, description = "The endpoint", body = Endpoint),
        (status = 202, description = "The task, if there is one", body = Task)))]
async fn update_endpoint(
    State(app): State<App>,
    may::UpdateEndpoint(caller): may::UpdateEndpoint,
    Id(id): Id,
    prefer: Prefer,
    input: Input<EndpointInput>,
) -> Result<Response, Problem> {
    let (endpoint, tasks) = app.endpoints.update(caller, id, input.value.into()).await?;
    prefer.reply(&app, tasks, |_| Json(Endpoint::from(endpoint))).await
}

/// Deactivate or erase an endpoint
///
/// What is pending is cancelled. Its history stays, unless it is erased.
#[utoipa::path(delete, path = "/endpoints/{id}", params(("id" = String, Path), Deletion, Prefer),
    responses((status = 204, description = "Inactive, or erased"), (status = 202, description = "The task", body = Task)))]
async fn deactivate_endpoint(
    State(app): State<App>,
    may::DeactivateEndpoint(caller): may::DeactivateEndpoint,
    IdBeforeQuery(id): IdBeforeQuery<String>,
    Query(how): Query<Deletion>,
    prefer: Prefer,
) -> Result<Response, Problem> {
    let tasks = match how.erase {
        Some(true) => vec![app.endpoints.erase(caller, id).await?],
        _ => app.endpoints.deactivate(caller, id).await?,
    };
    prefer.reply(&app, tasks, |_| StatusCode::NO_CONTENT).await
}

/// Rotate an endpoint's secret
#[utoipa::path(post, path = "/endpoints/{id}/rotate-secret", params(("id" = String, Path), IdempotencyKey), request_body = Rotation,
    responses((status = 200, description = "The endpoint, with its secret if that was generated", body = Endpoint)))]
async fn rotate_endpoint_secret(
    State(app): State<App>,
    may::RotateEndpointSecret(caller): may::RotateEndpointSecret,
    Id(id): Id,
    input: Input<Rotation>,
) -> Reply<Endpoint> {
    ok(app
        .endpoints
        .rotate_secret(caller.with_repeats(input.repeatable), id, input.value.into())
        .await)
}

/// Send a sample event now
///
/// It is not stored or retried. A success closes the breaker.
#[utoipa::path(post, path = "/endpoints/{id}/test", params(("id" = String, Path)), request_body = TestInput,
    responses((status = 200, description = "The attempt, whatever its outcome", body = Attempt)))]
async fn test_endpoint(
    State(app): State<App>,
    may::TestEndpoint(caller): may::TestEndpoint,
    Id(id): Id,
    input: PayloadInput<TestInput>,
) -> Reply<Attempt> {
    ok(app.test_sends.send(caller, id, input.value.into()).await)
}
