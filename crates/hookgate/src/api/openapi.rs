//! Completes the generated description with what all routes share.

use serde_json::{Value, json};
use utoipa::{OpenApi, openapi};

use super::problem::{PROBLEM_JSON, ProblemDocument};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Hookgate",
        description = "Send webhooks to your customers, and receive them from providers."
    ),
    components(schemas(ProblemDocument))
)]
struct Base;

pub fn describe(paths: openapi::OpenApi) -> String {
    let mut document = json!(Base::openapi().merge_from(paths));
    document["components"]["securitySchemes"] =
        json!({"key": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"key": []}]);
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        item.as_object_mut()
            .into_iter()
            .flatten()
            .for_each(|(_, operation)| complete(path, operation));
    }
    document.to_string()
}

fn complete(path: &str, operation: &mut Value) {
    let problem = json!({PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}});
    operation["responses"]["4XX"] = json!({"description": "Refused", "content": problem});
    operation["responses"]["503"] =
        json!({"description": "Try again after Retry-After", "content": problem});

    let has_no_tenant = ["/tenants", "/metrics", "/whoami", "/providers"]
        .iter()
        .any(|start| path.starts_with(start));
    if operation.get("security").is_none() && !has_no_tenant {
        let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
        parameters.push(json!({
            "name": "Hookgate-Tenant", "in": "header", "required": false, "schema": {"type": "string", "examples": ["default"]},
            "description": "The tenant that the admin key, or a key for all tenants, acts for. `*` lists across tenants.",
        }));
        operation["parameters"] = parameters.into();
    }
}
