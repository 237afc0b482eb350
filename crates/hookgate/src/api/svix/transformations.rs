//! An endpoint's transformation, which this API can keep while it is turned off.

use axum::{Router, extract::State, routing::get};
use hookgate_gateway::{EndpointInput, Error, Metadata, Transform, TransformInput};
use serde::Deserialize;
use serde_json::{Value, json};

use super::requests::Body;
use crate::api::{App, may, replies::*, wire::given};

pub fn routes() -> Router<App> {
    Router::new().route("/endpoint/{endpoint_id}/transformation", get(read).patch(patch))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TransformationIn {
    #[serde(deserialize_with = "given")]
    code: Option<Option<String>>,
    enabled: Option<bool>,
    #[serde(deserialize_with = "given")]
    variables: Option<Option<Metadata>>,
}

async fn read(
    State(app): State<App>,
    may::SvixReadTransformation(scope): may::SvixReadTransformation,
) -> Reply<Value> {
    let endpoint = scope.endpoint(&app).await?;
    let Transform { code, enabled, variables } = endpoint.transform;
    let variables = Some(variables).filter(|all| !all.is_empty());
    ok(Ok(
        json!({"code": code, "enabled": enabled, "variables": variables, "updatedAt": endpoint.updated_at}),
    ))
}

async fn patch(
    State(app): State<App>,
    may::SvixPatchTransformation(scope): may::SvixPatchTransformation,
    Body(body): Body<TransformationIn>,
) -> NoContent {
    let TransformationIn { code, enabled, variables } = body.value;
    let transform =
        Some(TransformInput { code, enabled, variables: variables.map(Option::unwrap_or_default) });
    let id = scope.endpoint(&app).await?.id;
    let changed = app
        .endpoints
        .update(scope.caller, id, EndpointInput { transform, ..Default::default() })
        .await;
    no_content(changed.map(drop).map_err(|error: Error| match error.field.as_deref() {
        Some(field) if field.starts_with("transform_variables") => error.renamed("variables"),
        _ => error.renamed("code"),
    }))
}
