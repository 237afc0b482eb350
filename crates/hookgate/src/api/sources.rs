//! The routes for sources.

use std::collections::BTreeMap;

use axum::{Json, extract::State, http::StatusCode, response::Response};
use hookgate_gateway as gateway;
use hookgate_providers::{CustomScheme, Provider};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{Id, IdBeforeQuery, Input, Paged, Query},
    may,
    problem::Problem,
    replies::*,
    tasks::{Prefer, Task},
    wire::{Deletion, IdempotencyKey, PageParams, Rotation, Time, given},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_source, list_sources))
        .routes(routes!(get_source, update_source, deactivate_source))
        .routes(routes!(rotate_source_secret))
        .routes(routes!(recover_source))
        .routes(routes!(list_rejections))
        .routes(routes!(list_providers))
}

/// In a change, an absent field stays as it is, and null resets one that has a default.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SourceInput {
    /// Only at creation, and with the admin key, to keep the URL that a sender already has. An id
    /// that any source ever had is a 409.
    id: Option<i64>,
    /// Required at creation.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>, example = "Shop")]
    name: Option<Option<String>>,
    /// A name of your choice that is unique in its tenant, and can be the same in every environment.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    slug: Option<Option<String>>,
    /// A named provider's source may start without one, and with `custom.auth: "url"` it is generated.
    /// Setting it ends all earlier secrets at once.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>, example = "the secret that the sender signs with")]
    secret: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<bool>)]
    active: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Provider>)]
    provider: Option<Option<Provider>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<u32>)]
    tolerance_seconds: Option<Option<u32>>,
    /// For Meta's handshake. Write-only.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    verify_token: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<CustomScheme>)]
    custom: Option<Option<CustomScheme>>,
    /// Your own strings, which are only stored and shown.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    metadata: Option<Option<gateway::Metadata>>,
    tenant_id: Option<String>,
}

impl From<SourceInput> for gateway::SourceInput {
    fn from(input: SourceInput) -> Self {
        Self {
            id: input.id,
            name: input.name,
            slug: input.slug,
            secret: input.secret,
            active: input.active,
            provider: input.provider,
            tolerance_seconds: input.tolerance_seconds,
            verify_token: input.verify_token,
            custom: input.custom,
            metadata: input.metadata,
            tenant_id: input.tenant_id,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SourceQuery {
    /// Part of an id, a name or a slug, in any letter case.
    q: Option<String>,
    slug: Option<String>,
    active: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Source {
    id: i64,
    tenant_id: String,
    name: String,
    slug: Option<String>,
    active: bool,
    provider: Provider,
    /// The window in force, where the provider signs a time.
    tolerance_seconds: Option<u32>,
    custom: Option<CustomScheme>,
    has_secret: bool,
    /// When the earlier secrets end, while a rotation's overlap runs.
    overlap_until: Option<Time>,
    /// What to give the provider. With `custom.auth: "url"`, only the reply that generates a token
    /// has it as the last segment.
    url: String,
    /// How many refused requests are held. `/sources/{id}/recover` verifies them again.
    held: i64,
    health: SourceHealth,
    metadata: BTreeMap<String, String>,
    created_at: Time,
    updated_at: Time,
}

word!(SourceStatus, "`failing` while all recent requests are refused.");

#[derive(Serialize, ToSchema)]
struct SourceHealth {
    status: SourceStatus,
    /// Why a recent request was refused.
    reason: Option<String>,
    failing_since: Option<Time>,
}

impl From<gateway::Source> for Source {
    fn from(source: gateway::Source) -> Self {
        Self {
            id: source.id,
            tenant_id: source.tenant_id,
            name: source.name,
            slug: source.slug,
            active: source.active,
            provider: source.provider,
            tolerance_seconds: source.tolerance_seconds,
            custom: source.custom,
            has_secret: source.has_secret,
            overlap_until: source.overlap_until.map(Time),
            url: source.url,
            held: source.held,
            health: SourceHealth {
                status: SourceStatus(source.health.status),
                reason: source.health.reason,
                failing_since: source.health.failing_since.map(Time),
            },
            metadata: source.metadata,
            created_at: Time(source.created_at),
            updated_at: Time(source.updated_at),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Rejection {
    at: Time,
    http_status: i64,
    code: String,
    reason: String,
}

impl From<gateway::Rejection> for Rejection {
    fn from(gateway::Rejection { at, http_status, code, reason }: gateway::Rejection) -> Self {
        Self { at: Time(at), http_status, code, reason }
    }
}

#[derive(Serialize, ToSchema)]
struct Recovery {
    /// Events that were stored, and are forwarded as any other.
    recovered: usize,
    /// Events that the source already had.
    duplicates: usize,
    /// Requests that no live secret verifies.
    still_held: i64,
}

impl From<gateway::Recovery> for Recovery {
    fn from(gateway::Recovery { recovered, duplicates, still_held }: gateway::Recovery) -> Self {
        Self { recovered, duplicates, still_held }
    }
}

list_reply!(SourceList { sources: Source });
list_reply!(RejectionList { rejections: Rejection });

#[derive(Serialize, ToSchema)]
struct Providers {
    providers: Vec<Provider>,
}

/// Create a source
#[utoipa::path(post, path = "/sources", params(IdempotencyKey), request_body = SourceInput, responses((status = 201, description = "The source", body = Source)))]
async fn create_source(
    State(app): State<App>,
    may::CreateSource(caller): may::CreateSource,
    input: Input<SourceInput>,
) -> ReplyWith<Source> {
    created(app.sources.create(caller.with_repeats(input.repeatable), input.value.into()).await)
}

/// List sources
#[utoipa::path(get, path = "/sources", params(SourceQuery, PageParams), responses((status = 200, description = "A page", body = SourceList)))]
async fn list_sources(
    State(app): State<App>,
    may::ListSources(caller): may::ListSources,
    Paged(SourceQuery { q, slug, active }, page): Paged<SourceQuery>,
) -> Reply<SourceList> {
    ok(app.sources.list(caller, gateway::SourceQuery { active, slug, q }, page).await)
}

/// Get a source
#[utoipa::path(get, path = "/sources/{id}", params(("id" = i64, Path)), responses((status = 200, description = "The source", body = Source)))]
async fn get_source(
    State(app): State<App>,
    may::GetSource(caller): may::GetSource,
    Id(id): Id<i64>,
) -> Reply<Source> {
    ok(app.sources.get(caller, id).await)
}

/// Change a source
#[utoipa::path(patch, path = "/sources/{id}", params(("id" = i64, Path)), request_body = SourceInput,
    responses((status = 200, description = "The source", body = Source)))]
async fn update_source(
    State(app): State<App>,
    may::UpdateSource(caller): may::UpdateSource,
    Id(id): Id<i64>,
    input: Input<SourceInput>,
) -> Reply<Source> {
    ok(app.sources.update(caller, id, input.value.into()).await)
}

/// Deactivate or erase a source
///
/// Its history stays, unless it is erased. Then its events and its forwarding endpoints go too.
#[utoipa::path(delete, path = "/sources/{id}", params(("id" = i64, Path), Deletion, Prefer),
    responses((status = 204, description = "Inactive, or erased"), (status = 202, description = "The task", body = Task)))]
async fn deactivate_source(
    State(app): State<App>,
    may::DeactivateSource(caller): may::DeactivateSource,
    IdBeforeQuery(id): IdBeforeQuery<i64>,
    Query(how): Query<Deletion>,
    prefer: Prefer,
) -> Result<Response, Problem> {
    let tasks = match how.erase {
        Some(true) => vec![app.sources.erase(caller, id).await?],
        _ => app.sources.deactivate(caller, id).await.map(|()| Vec::new())?,
    };
    prefer.reply(&app, tasks, |_| StatusCode::NO_CONTENT).await
}

/// Rotate a source's secret
///
/// Both secrets are valid during the overlap. A source with `custom.auth: "url"` takes no `secret`,
/// and the reply's `url` has its new token.
#[utoipa::path(post, path = "/sources/{id}/rotate-secret", params(("id" = i64, Path), IdempotencyKey), request_body = Rotation,
    responses((status = 200, description = "The source", body = Source)))]
async fn rotate_source_secret(
    State(app): State<App>,
    may::RotateSourceSecret(caller): may::RotateSourceSecret,
    Id(id): Id<i64>,
    input: Input<Rotation>,
) -> Reply<Source> {
    ok(app
        .sources
        .rotate_secret(caller.with_repeats(input.repeatable), id, input.value.into())
        .await)
}

/// Recover what a source refused under a wrong secret
///
/// Verifies the held requests with the secrets that are live now, each as of the time it arrived.
/// Those that pass become events.
#[utoipa::path(post, path = "/sources/{id}/recover", params(("id" = i64, Path)),
    responses((status = 200, description = "What became of them", body = Recovery)))]
async fn recover_source(
    State(app): State<App>,
    may::RecoverSource(caller): may::RecoverSource,
    Id(id): Id<i64>,
) -> Reply<Recovery> {
    ok(app.intake.recover(caller, id).await)
}

/// List the last 100 requests that a source refused, and why
#[utoipa::path(get, path = "/sources/{id}/rejections", params(("id" = i64, Path), PageParams),
    responses((status = 200, description = "A page", body = RejectionList)))]
async fn list_rejections(
    State(app): State<App>,
    may::ListRejections(caller): may::ListRejections,
    IdBeforeQuery(id): IdBeforeQuery<i64>,
    Paged(_, page): Paged,
) -> Reply<RejectionList> {
    ok(app.sources.rejections(caller, id, page).await)
}

/// List the providers that a source can have
#[utoipa::path(get, path = "/providers", responses((status = 200, description = "Their names", body = Providers)))]
async fn list_providers(_: may::ListProviders) -> Json<Providers> {
    Json(Providers { providers: Provider::ALL.to_vec() })
}
