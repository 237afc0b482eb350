//! The routes for tenants.

use axum::{extract::State, http::StatusCode, response::Response};
use hookgate_gateway as gateway;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::Admin,
    extract::{Id, Input, Paged},
    problem::Problem,
    replies::*,
    tasks::{Prefer, Task},
    wire::{PageParams, Time, given},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_tenant, list_tenants)).routes(routes!(
        get_tenant,
        update_tenant,
        erase_tenant
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TenantInput {
    /// Required at creation, and fixed from then on.
    #[schema(example = "acme")]
    id: Option<String>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    name: Option<Option<String>>,
    /// Private ranges, in CIDR form, that this tenant's endpoints may reach.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    egress_allow: Option<Option<Vec<String>>>,
}

impl From<TenantInput> for gateway::TenantInput {
    fn from(TenantInput { id, name, egress_allow }: TenantInput) -> Self {
        Self { id, name, egress_allow }
    }
}

#[derive(Serialize, ToSchema)]
struct Tenant {
    id: String,
    name: Option<String>,
    egress_allow: Vec<String>,
    created_at: Time,
}

impl From<gateway::Tenant> for Tenant {
    fn from(gateway::Tenant { id, name, egress_allow, created_at }: gateway::Tenant) -> Self {
        Self { id, name, egress_allow, created_at: Time(created_at) }
    }
}

list_reply!(TenantList { tenants: Tenant });

/// Create a tenant
#[utoipa::path(post, path = "/tenants", request_body = TenantInput, responses((status = 201, description = "The tenant", body = Tenant)))]
async fn create_tenant(
    State(app): State<App>,
    _: Admin,
    input: Input<TenantInput>,
) -> ReplyWith<Tenant> {
    created(app.tenants.create(input.value.into()).await)
}

/// List tenants
#[utoipa::path(get, path = "/tenants", params(PageParams), responses((status = 200, description = "A page", body = TenantList)))]
async fn list_tenants(
    State(app): State<App>,
    _: Admin,
    Paged(_, page): Paged,
) -> Reply<TenantList> {
    ok(app.tenants.list(page).await)
}

/// Get a tenant
#[utoipa::path(get, path = "/tenants/{id}", params(("id" = String, Path)), responses((status = 200, description = "The tenant", body = Tenant)))]
async fn get_tenant(State(app): State<App>, _: Admin, Id(id): Id) -> Reply<Tenant> {
    ok(app.tenants.get(id).await)
}

/// Change a tenant
#[utoipa::path(patch, path = "/tenants/{id}", params(("id" = String, Path)), request_body = TenantInput,
    responses((status = 200, description = "The tenant", body = Tenant)))]
async fn update_tenant(
    State(app): State<App>,
    _: Admin,
    Id(id): Id,
    input: Input<TenantInput>,
) -> Reply<Tenant> {
    ok(app.tenants.update(id, input.value.into()).await)
}

/// Erase a tenant and all of its data
#[utoipa::path(delete, path = "/tenants/{id}", params(("id" = String, Path), Prefer),
    responses((status = 204, description = "Erased"), (status = 202, description = "The task", body = Task)))]
async fn erase_tenant(
    State(app): State<App>,
    _: Admin,
    Id(id): Id,
    prefer: Prefer,
) -> Result<Response, Problem> {
    let task = app.tenants.erase(id).await?;
    prefer.reply(&app, [task], |_| StatusCode::NO_CONTENT).await
}
