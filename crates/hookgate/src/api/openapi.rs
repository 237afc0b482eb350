//! Completes the generated description with what all routes share.

use serde_json::{Map, Value, json};
use utoipa::{OpenApi, openapi};

use super::problem::{PROBLEM_JSON, ProblemDocument};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Hookgate",
        description = "Send webhooks to your customers, and receive them from providers.\n\n\
            Send a key as `Authorization: Bearer KEY`. Bodies are JSON whatever their `Content-Type`, \
            and times are RFC 3339. A list is oldest first: pass its `next_cursor` as `cursor` for \
            the next page. An error is an RFC 9457 problem document with a stable `code`. Replies \
            may gain fields and enum values."
    ),
    components(schemas(ProblemDocument))
)]
struct Base;

/// The reference's chapters: a name, the first segments of its paths, and what it is about.
const TOPICS: [(&str, &[&str], &str); 12] = [
    ("Messages", &["messages"], "What your application publishes."),
    ("Event types", &["event-types"], "The catalogue of what can be published."),
    ("Endpoints", &["endpoints", "transforms", "poll"], "The URLs that get signed webhooks."),
    ("Deliveries", &["deliveries"], "Each message's or event's way to one endpoint."),
    ("Dead letters", &["dead-letters"], "Deliveries that were given up on."),
    ("Sources", &["sources", "providers"], "The URLs that providers send webhooks to."),
    ("Events", &["events"], "What sources received and verified."),
    ("Tasks", &["tasks"], "Long operations, and how far they have come."),
    ("Imports", &["imports"], "What `hookgate import` sends, in batches that can be sent again."),
    ("Access", &["tenants", "keys", "portal-links", "whoami"], "Who may do what."),
    ("Accountability", &["audit", "erasures"], "Who did what, and erasing one person."),
    (
        "Operations",
        &["apply", "healthz", "readyz", "metrics", "overview"],
        "How the gateway is doing.",
    ),
];

pub fn describe(paths: openapi::OpenApi) -> String {
    let mut document = json!(Base::openapi().merge_from(paths));
    document["components"]["securitySchemes"] =
        json!({"key": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"key": []}]);
    document["tags"] =
        TOPICS.iter().map(|(name, _, about)| json!({"name": name, "description": about})).collect();
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        item.as_object_mut()
            .into_iter()
            .flatten()
            .for_each(|(_, operation)| complete(path, operation));
    }
    suit_generators(&mut document);
    let schemas = document["components"]["schemas"].as_object_mut().into_iter().flatten();
    let fields = schemas.filter_map(|(_, schema)| schema.get_mut("properties")?.as_object_mut());
    fields.flat_map(Map::values_mut).filter_map(Value::as_object_mut).for_each(describe_default);
    document.to_string()
}

/// Generators of clients read an object without `properties` as one that must be empty.
fn suit_generators(value: &mut Value) {
    let is_bare_object = |schema: &Value| {
        let is_object = schema["type"] == "object" || schema["type"][0] == "object";
        is_object && schema.get("properties").or(schema.get("additionalProperties")).is_none()
    };
    // This is how an inlined schema gets its description.
    if let Some([inlined, notes]) = value.get("allOf").and_then(Value::as_array).map(Vec::as_slice)
        && is_bare_object(notes)
    {
        let fields = [notes, inlined].into_iter().filter_map(Value::as_object).flatten();
        *value = fields.map(|(name, value)| (name.clone(), value.clone())).collect();
    }
    if is_bare_object(value) {
        value["additionalProperties"] = true.into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(suit_generators),
        Value::Object(members) => members.values_mut().for_each(suit_generators),
        _ => {}
    }
}

/// Generators take a field with a `default` to be always present, and so require it in a request.
fn describe_default(field: &mut Map<String, Value>) {
    if let Some(default) = field.remove("default").filter(|default| !default.is_null()) {
        let description = field.get("description").and_then(Value::as_str).unwrap_or_default();
        field.insert(
            "description".into(),
            format!("{description} The default is `{default}`.").trim().into(),
        );
    }
}

fn complete(path: &str, operation: &mut Value) {
    let section = path.split('/').nth(1).unwrap_or_default();
    let topics = TOPICS.iter().filter(|(_, sections, _)| sections.contains(&section));
    operation["tags"] = topics.map(|(name, ..)| *name).collect();

    let problem = json!({PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}});
    operation["responses"]["4XX"] = json!({"description": "Refused", "content": problem});
    operation["responses"]["503"] =
        json!({"description": "Try again after Retry-After", "content": problem});

    let has_no_tenant =
        ["apply", "tenants", "event-types", "poll", "metrics", "whoami", "providers"]
            .contains(&section);
    if operation.get("security").is_none() && !has_no_tenant {
        let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
        parameters.push(json!({
            "name": "Hookgate-Tenant", "in": "header", "required": false, "schema": {"type": "string", "examples": ["default"]},
            "description": "The tenant that the admin key, or a key for all tenants, acts for. `*` lists across tenants.",
        }));
        operation["parameters"] = parameters.into();
    }
}
