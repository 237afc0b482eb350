use axum::{Json, extract::State};
use hookgate_gateway::{Rejection, Rotation, Source, SourceInput, SourceQuery};
use hookgate_providers::Provider;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::{Member, Operator},
    extract::{Id, IdBeforeQuery, Input, Paged},
    replies::*,
    wire::PageParams,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_source, list_sources))
        .routes(routes!(get_source, update_source, deactivate_source))
        .routes(routes!(rotate_source_secret))
        .routes(routes!(list_rejections))
        .routes(routes!(list_providers))
}

list_reply!(SourceList { sources: Source });
list_reply!(RejectionList { rejections: Rejection });

#[derive(Serialize, ToSchema)]
struct Providers {
    providers: Vec<Provider>,
}

/// Create a source
#[utoipa::path(post, path = "/sources", request_body = SourceInput, responses((status = 201, description = "The source", body = Source)))]
async fn create_source(
    State(app): State<App>,
    Member(caller): Member,
    input: Input<SourceInput>,
) -> ReplyWith<Source> {
    created(app.create_source(caller, input.value).await)
}

/// List sources
#[utoipa::path(get, path = "/sources", params(SourceQuery, PageParams), responses((status = 200, description = "A page", body = SourceList)))]
async fn list_sources(
    State(app): State<App>,
    Member(caller): Member,
    Paged(query, page): Paged<SourceQuery>,
) -> Reply<SourceList> {
    ok(app.list_sources(caller, query, page).await)
}

/// Get a source
#[utoipa::path(get, path = "/sources/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The source", body = Source)))]
async fn get_source(
    State(app): State<App>,
    Member(caller): Member,
    Id(id): Id<i64>,
) -> Reply<Source> {
    ok(app.source(caller, id).await)
}

/// Change a source
#[utoipa::path(patch, path = "/sources/{id}", params(("id" = i64, Path)), request_body = SourceInput,
    responses((status = 200, description = "The source", body = Source)))]
async fn update_source(
    State(app): State<App>,
    Member(caller): Member,
    Id(id): Id<i64>,
    input: Input<SourceInput>,
) -> Reply<Source> {
    ok(app.update_source(caller, id, input.value).await)
}

/// Deactivate a source
#[utoipa::path(delete, path = "/sources/{id}", params(("id" = i64, Path)), responses((status = 204, description = "Inactive")))]
async fn deactivate_source(
    State(app): State<App>,
    Member(caller): Member,
    Id(id): Id<i64>,
) -> NoContent {
    no_content(app.deactivate_source(caller, id).await)
}

/// Rotate a source's secret
///
/// Both secrets are valid during the overlap. A source with `custom.auth: "url"` takes no `secret`,
/// and the reply's `url` has its new token.
#[utoipa::path(post, path = "/sources/{id}/rotate-secret", params(("id" = i64, Path)), request_body = Rotation,
    responses((status = 200, description = "The source", body = Source)))]
async fn rotate_source_secret(
    State(app): State<App>,
    Member(caller): Member,
    Id(id): Id<i64>,
    input: Input<Rotation>,
) -> Reply<Source> {
    ok(app.rotate_source_secret(caller, id, input.value).await)
}

/// List the last 100 requests that a source refused, and why
#[utoipa::path(get, path = "/sources/{id}/rejections", params(("id" = i64, Path), PageParams),
    responses((status = 200, description = "A page", body = RejectionList)))]
async fn list_rejections(
    State(app): State<App>,
    Member(caller): Member,
    IdBeforeQuery(id): IdBeforeQuery<i64>,
    Paged(_, page): Paged,
) -> Reply<RejectionList> {
    ok(app.list_rejections(caller, id, page).await)
}

/// List the providers that a source can have
#[utoipa::path(get, path = "/providers", responses((status = 200, description = "Their names", body = Providers)))]
async fn list_providers(_: Operator) -> Json<Providers> {
    Json(Providers { providers: Provider::ALL.to_vec() })
}
