use axum::extract::State;
use hookgate_gateway::{Tenant, TenantInput};
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::Admin,
    extract::{Id, Input, Paged},
    replies::*,
    wire::PageParams,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_tenant, list_tenants)).routes(routes!(
        get_tenant,
        update_tenant,
        erase_tenant
    ))
}

list_reply!(TenantList { tenants: Tenant });

/// Create a tenant
#[utoipa::path(post, path = "/tenants", request_body = TenantInput, responses((status = 201, description = "The tenant", body = Tenant)))]
async fn create_tenant(
    State(app): State<App>,
    _: Admin,
    input: Input<TenantInput>,
) -> ReplyWith<Tenant> {
    created(app.create_tenant(input.value).await)
}

/// List tenants
#[utoipa::path(get, path = "/tenants", params(PageParams), responses((status = 200, description = "A page", body = TenantList)))]
async fn list_tenants(
    State(app): State<App>,
    _: Admin,
    Paged(_, page): Paged,
) -> Reply<TenantList> {
    ok(app.list_tenants(page).await)
}

/// Get a tenant
#[utoipa::path(get, path = "/tenants/{id}", params(("id" = String, Path)), responses((status = 200, description = "The tenant", body = Tenant)))]
async fn get_tenant(State(app): State<App>, _: Admin, Id(id): Id) -> Reply<Tenant> {
    ok(app.tenant(id).await)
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
    ok(app.update_tenant(id, input.value).await)
}

/// Erase a tenant and all of its data
#[utoipa::path(delete, path = "/tenants/{id}", params(("id" = String, Path)), responses((status = 204, description = "Erased")))]
async fn erase_tenant(State(app): State<App>, _: Admin, Id(id): Id) -> NoContent {
    no_content(app.erase_tenant(id).await)
}
