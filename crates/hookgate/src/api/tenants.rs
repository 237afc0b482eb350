//! The routes for tenants.

use std::collections::BTreeMap;

use axum::{extract::State, http::StatusCode, response::Response};
use hookgate_gateway::{self as gateway, Metadata};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    App, Routes,
    extract::{Id, Input, Paged},
    may,
    problem::Problem,
    replies::*,
    tasks::{Prefer, Task},
    wire::{IdempotencyKey, PageParams, Time, given},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_tenant, list_tenants)).routes(routes!(
        get_tenant,
        put_tenant,
        update_tenant,
        erase_tenant
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TenantInput {
    /// Required at creation, and fixed from then on.
    #[schema(example = "acme")]
    id: Option<String>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    name: Option<Option<String>>,
    /// Private ranges, in CIDR form, that this tenant's endpoints may reach. Only the admin can set them.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    egress_allow: Option<Option<Vec<String>>>,
    /// Your own strings, which are only stored and shown.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    metadata: Option<Option<Metadata>>,
    /// Requests a second, for each of its endpoints that has no `rate_limit` of its own.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<f64>, minimum = 0.001, maximum = 1000000)]
    rate_limit: Option<Option<serde_json::Number>>,
    /// Its name in Svix's API. It starts as the id.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    uid: Option<Option<String>>,
}

impl From<TenantInput> for gateway::TenantInput {
    fn from(
        TenantInput { id, name, egress_allow, metadata, rate_limit, uid }: TenantInput,
    ) -> Self {
        Self { id, name, egress_allow, metadata, rate_limit, uid }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TenantQuery {
    /// Part of an id, a uid or a name, in any letter case.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Tenant {
    id: String,
    name: Option<String>,
    egress_allow: Vec<String>,
    metadata: BTreeMap<String, String>,
    #[schema(value_type = Option<f64>)]
    rate_limit: Option<serde_json::Number>,
    /// Its name in Svix's API.
    uid: Option<String>,
    created_at: Time,
    updated_at: Time,
}

impl From<gateway::Tenant> for Tenant {
    fn from(tenant: gateway::Tenant) -> Self {
        Self {
            id: tenant.id,
            name: tenant.name,
            egress_allow: tenant.egress_allow,
            metadata: tenant.settings.metadata,
            rate_limit: tenant.settings.rate_limit,
            uid: tenant.uid,
            created_at: Time(tenant.created_at),
            updated_at: Time(tenant.updated_at),
        }
    }
}

list_reply!(TenantList { tenants: Tenant });

/// Create a tenant
#[utoipa::path(post, path = "/tenants", params(IdempotencyKey), request_body = TenantInput, responses((status = 201, description = "The tenant", body = Tenant)))]
async fn create_tenant(
    State(app): State<App>,
    may::CreateTenant(caller): may::CreateTenant,
    input: Input<TenantInput>,
) -> ReplyWith<Tenant> {
    created(app.tenants.create(caller.with_repeats(input.repeatable), input.value.into()).await)
}

/// List tenants
#[utoipa::path(get, path = "/tenants", params(TenantQuery, PageParams), responses((status = 200, description = "A page", body = TenantList)))]
async fn list_tenants(
    State(app): State<App>,
    _: may::ListTenants,
    Paged(query, page): Paged<TenantQuery>,
) -> Reply<TenantList> {
    ok(app.tenants.list(gateway::TenantQuery { q: query.q, ..Default::default() }, page).await)
}

/// Get a tenant
#[utoipa::path(get, path = "/tenants/{id}", params(("id" = String, Path)), responses((status = 200, description = "The tenant", body = Tenant)))]
async fn get_tenant(State(app): State<App>, _: may::GetTenant, Id(id): Id) -> Reply<Tenant> {
    ok(app.tenants.get(id).await)
}

/// Create or replace a tenant
///
/// A field that is left out is reset, except for `uid`, and for what the caller may not set.
#[utoipa::path(put, path = "/tenants/{id}", params(("id" = String, Path)), request_body = TenantInput,
    responses((status = 200, description = "Replaced", body = Tenant), (status = 201, description = "Created", body = Tenant)))]
async fn put_tenant(
    State(app): State<App>,
    may::PutTenant(caller): may::PutTenant,
    Id(id): Id,
    input: Input<TenantInput>,
) -> ReplyWith<Tenant> {
    created_or_replaced(app.tenants.put(caller, id, input.value.into()).await)
}

/// Change a tenant
#[utoipa::path(patch, path = "/tenants/{id}", params(("id" = String, Path)), request_body = TenantInput,
    responses((status = 200, description = "The tenant", body = Tenant)))]
async fn update_tenant(
    State(app): State<App>,
    may::UpdateTenant(caller): may::UpdateTenant,
    Id(id): Id,
    input: Input<TenantInput>,
) -> Reply<Tenant> {
    ok(app.tenants.update(caller, id, input.value.into()).await)
}

/// Erase a tenant and all of its data
#[utoipa::path(delete, path = "/tenants/{id}", params(("id" = String, Path), Prefer),
    responses((status = 204, description = "Erased"), (status = 202, description = "The task", body = Task)))]
async fn erase_tenant(
    State(app): State<App>,
    may::EraseTenant(caller): may::EraseTenant,
    Id(id): Id,
    prefer: Prefer,
) -> Result<Response, Problem> {
    let task = app.tenants.erase(caller, id).await?;
    prefer.reply(&app, [task], |_| StatusCode::NO_CONTENT).await
}
