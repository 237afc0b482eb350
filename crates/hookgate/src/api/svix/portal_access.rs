//! An application's portal tokens, which are portal links.

use axum::{Router, extract::State, routing::post};
use hookgate_gateway::PortalLinkInput;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{applications::ApplicationIn, requests::Body};
use crate::api::{App, may, replies::*};

/// Svix's tokens last a week unless they are given an expiry.
const USUAL_SECONDS: u32 = 7 * 86_400;
/// What a link that is not read-only can do. One that was denied any of these must be read-only.
const CAPABILITIES: [&str; 4] =
    ["ViewEndpointSecret", "ManageEndpointSecret", "CreateAttempts", "ManageEndpoint"];

pub fn routes() -> Router<App> {
    Router::new()
        .route("/auth/app-portal-access/{app_id}", post(create))
        .route("/auth/app/{app_id}/expire-all", post(expire_all))
        .route("/auth/logout", post(log_out))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccessIn {
    application: Option<ApplicationIn>,
    read_only: Option<bool>,
    capabilities: Option<Vec<String>>,
    feature_flags: Option<Vec<String>>,
    expiry: Option<u32>,
    session_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExpireIn {
    expiry: Option<u32>,
    session_ids: Option<Vec<String>>,
}

async fn create(
    State(app): State<App>,
    may::SvixCreatePortalAccess(newcomer): may::SvixCreatePortalAccess,
    Body(body): Body<AccessIn>,
) -> Reply<Value> {
    let given = body.value;
    let caller = newcomer.settle(&app, given.application).await?;
    let lacks_any =
        |granted: Vec<String>| CAPABILITIES.iter().any(|it| !granted.iter().any(|own| own == it));
    let input = PortalLinkInput {
        tenant_id: None,
        is_svix_token: true,
        read_only: given.read_only == Some(true) || given.capabilities.is_some_and(lacks_any),
        expires_in_seconds: given.expiry.or(Some(USUAL_SECONDS)),
        name: given.session_id,
        feature_flags: given.feature_flags.unwrap_or_default(),
    };
    let link = app.keys.create_portal_link(caller, input).await;
    ok(link.map(|link| json!({"url": link.url, "token": link.token})))
}

async fn expire_all(
    State(app): State<App>,
    may::SvixExpireAll(scope): may::SvixExpireAll,
    Body(body): Body<ExpireIn>,
) -> NoContent {
    let ExpireIn { expiry, session_ids } = body.value;
    no_content(
        app.keys
            .end_portal_links(scope.caller, session_ids.unwrap_or_default(), expiry.unwrap_or(0))
            .await,
    )
}

async fn log_out(State(app): State<App>, may::SvixLogOut(caller): may::SvixLogOut) -> NoContent {
    no_content(app.keys.end_own_portal_link(caller).await)
}
