//! An endpoint's secret and its headers, which this API can read back.

use std::collections::BTreeMap;

use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use hookgate_gateway::{EndpointInput, Rotation};
use serde::{Deserialize, Serialize};

use super::requests::Body;
use crate::api::{App, may, replies::*, svix_callers::Scope};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/endpoint/{endpoint_id}/secret", get(read_secret))
        .route("/endpoint/{endpoint_id}/secret/rotate", post(rotate_secret))
        .route(
            "/endpoint/{endpoint_id}/headers",
            get(read_headers).put(set_headers).patch(patch_headers),
        )
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RotateIn {
    key: Option<String>,
    grace_period_seconds: Option<u32>,
}

#[derive(Serialize)]
struct SecretOut {
    key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeadersIn {
    /// In a patch, null removes a header.
    headers: BTreeMap<String, Option<String>>,
    delete_headers: Option<Vec<String>>,
}

#[derive(Serialize)]
struct HeadersOut {
    headers: BTreeMap<String, String>,
    sensitive: Vec<String>,
}

async fn read_secret(
    State(app): State<App>,
    may::SvixReadSecret(scope): may::SvixReadSecret,
) -> Reply<SecretOut> {
    let id = scope.endpoint(&app).await?.id;
    ok(app.endpoints.reveal_secret(scope.caller, id).await.map(|key| SecretOut { key }))
}

async fn rotate_secret(
    State(app): State<App>,
    may::SvixRotateSecret(scope): may::SvixRotateSecret,
    Body(body): Body<RotateIn>,
) -> Reply<SecretOut> {
    let (id, RotateIn { key, grace_period_seconds }) = (scope.endpoint(&app).await?.id, body.value);
    let rotation = Rotation { secret: key.clone(), overlap_seconds: grace_period_seconds };
    let rotated =
        app.endpoints.rotate_secret(scope.caller.with_repeats(body.repeatable), id, rotation).await;
    ok(rotated.map(|endpoint| SecretOut { key: endpoint.secret.or(key).unwrap_or_default() }))
}

async fn read_headers(
    State(app): State<App>,
    may::SvixReadHeaders(scope): may::SvixReadHeaders,
) -> Reply<HeadersOut> {
    let id = scope.endpoint(&app).await?.id;
    let headers = app.endpoints.reveal_headers(scope.caller, id).await;
    ok(headers.map(|headers| HeadersOut { headers: headers.shown, sensitive: headers.hidden }))
}

async fn set_headers(
    State(app): State<App>,
    may::SvixSetHeaders(scope): may::SvixSetHeaders,
    Body(body): Body<HeadersIn>,
) -> NoContent {
    let id = scope.endpoint(&app).await?.id;
    save_headers(&app, scope, id, BTreeMap::new(), body.value).await
}

async fn patch_headers(
    State(app): State<App>,
    may::SvixPatchHeaders(scope): may::SvixPatchHeaders,
    Body(body): Body<HeadersIn>,
) -> NoContent {
    // Their values are masked, and the mask keeps what is stored.
    let endpoint = scope.endpoint(&app).await?;
    save_headers(&app, scope, endpoint.id, endpoint.headers, body.value).await
}

async fn save_headers(
    app: &App,
    scope: Scope,
    id: String,
    mut headers: BTreeMap<String, String>,
    given: HeadersIn,
) -> NoContent {
    let deleted = given.delete_headers.into_iter().flatten().map(|name| (name, None));
    for (name, value) in given.headers.into_iter().chain(deleted) {
        headers.retain(|kept, _| !kept.eq_ignore_ascii_case(name.trim()));
        headers.extend(value.map(|value| (name, value)));
    }
    let input = EndpointInput {
        headers: Some(Some(headers)),
        has_readable_headers: true,
        ..Default::default()
    };
    no_content(app.endpoints.update(scope.caller, id, input).await.map(drop))
}
