//! Keys, portal links and the console's sign-in.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use cookie::{Cookie, SameSite};
use hookgate_gateway::{
    Key, KeyInput, Kind, PageQuery, PortalLink, PortalLinkInput, Revocation, SESSION_LIFE, Scope,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::{self, Member, Operator, SESSION_COOKIE, require_own_origin},
    body::{self, Account},
    extract::{self, IdBeforeQuery, Input, Paged, Query},
    problem::Problem,
    replies::*,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(create_portal_link))
}

pub fn whoami_route() -> Routes {
    Routes::new().routes(routes!(whoami))
}

/// The console's own business, and no part of the described API.
pub fn session_routes() -> Router<App> {
    Router::new().route("/ui/session", post(sign_in).delete(sign_out))
}

list_reply!(KeyList { keys: Key });

#[derive(Serialize, ToSchema)]
struct Identity {
    kind: Kind,
    #[schema(value_type = Option<String>)]
    tenant_id: Option<Arc<str>>,
    scope: Scope,
    all_tenants: bool,
    public_url: String,
    version: &'static str,
}

/// Create a key
#[utoipa::path(post, path = "/keys", request_body = KeyInput,
    responses((status = 201, description = "The key, shown this once", body = Key)))]
async fn create_key(
    State(app): State<App>,
    Member(caller): Member,
    input: Input<KeyInput>,
) -> ReplyWith<Key> {
    created(app.create_key(caller, input.value).await)
}

/// List keys
#[utoipa::path(get, path = "/keys", params(PageQuery), responses((status = 200, description = "A page", body = KeyList)))]
async fn list_keys(
    State(app): State<App>,
    Member(caller): Member,
    Paged(_, page): Paged,
) -> Reply<KeyList> {
    ok(app.list_keys(caller, page).await)
}

/// Revoke a key
///
/// Its sign-ins, its portal links and the keys that it made end with it.
#[utoipa::path(delete, path = "/keys/{id}", params(("id" = String, Path), Revocation), responses((status = 204, description = "Revoked")))]
async fn revoke_key(
    State(app): State<App>,
    Member(caller): Member,
    IdBeforeQuery(id): IdBeforeQuery<String>,
    Query(how): Query<Revocation>,
) -> NoContent {
    no_content(app.revoke_key(caller, id, how).await)
}

/// Create a link to the tenant's portal, valid for an hour
///
/// The tenant `default` is your own, and has no portal.
#[utoipa::path(post, path = "/portal-links", request_body = PortalLinkInput,
    responses((status = 201, description = "The link", body = PortalLink)))]
async fn create_portal_link(
    State(app): State<App>,
    Member(caller): Member,
    input: Input<PortalLinkInput>,
) -> ReplyWith<PortalLink> {
    created(app.create_portal_link(caller, input.value).await)
}

/// Describe the calling key
#[utoipa::path(get, path = "/whoami", responses((status = 200, description = "What it stands for", body = Identity)))]
async fn whoami(State(app): State<App>, Operator(principal): Operator) -> Json<Identity> {
    Json(Identity {
        kind: principal.kind,
        tenant_id: principal.tenant_id.clone(),
        scope: principal.scope,
        all_tenants: principal.tenant_id.is_none(),
        public_url: app.config.public_url.clone(),
        version: env!("CARGO_PKG_VERSION"),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignIn {
    key: String,
}

async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    require_own_origin(&headers, &app)?;
    let (body, _charge) = body::read(&app, body, Account::SignIn).await?;
    let session = app.start_session(&extract::json::<SignIn>(&body)?.key).await?;
    Ok(set_cookie(&headers, &session, SESSION_LIFE))
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response, Problem> {
    require_own_origin(&headers, &app)?;
    if let Some(session) = auth::session(&headers) {
        app.end_session(&session).await?;
    }
    Ok(set_cookie(&headers, "", Duration::ZERO))
}

fn set_cookie(request: &HeaderMap, session: &str, life: Duration) -> Response {
    let over_tls =
        request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build((SESSION_COOKIE, session))
        .path("/")
        .max_age(cookie::time::Duration::seconds(life.as_secs() as i64))
        .http_only(true)
        .same_site(SameSite::Strict)
        .secure(over_tls);
    (StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie.to_string())]).into_response()
}
