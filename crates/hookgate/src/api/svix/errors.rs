//! Errors in the two shapes that Svix's SDKs parse.

use axum::{
    http::{HeaderValue, header::CONTENT_TYPE},
    response::Response,
};
use hookgate_gateway::{Error, ErrorKind};
use serde_json::json;

/// Hookgate's names for fields, and Svix's.
const FIELDS: [(&str, &str); 11] = [
    ("active", "disabled"),
    ("content_type", "transformationsParams"),
    ("cursor", "iterator"),
    ("data", "payload"),
    ("event_type", "eventType"),
    ("events", "eventTypes"),
    ("expires_in_seconds", "expiry"),
    ("feature_flags", "featureFlags"),
    ("group", "groupName"),
    ("overlap_seconds", "gracePeriodSeconds"),
    ("rate_limit", "throttleRate"),
];

/// Marks an error about a parameter of the query.
pub(super) const IN_QUERY: &str = "invalid_query";

/// Replaces the problem document in a response. Its status and its other headers stay.
pub fn rewrite_error(error: &Error, response: &mut Response) {
    let code = match error.kind {
        ErrorKind::Unauthorized => "authentication_failed",
        ErrorKind::Forbidden => "insufficient_access",
        ErrorKind::Conflict => "conflict",
        _ => error.code,
    };
    let document = match error.kind {
        ErrorKind::Invalid => {
            json!({"detail": [{"loc": location(error), "msg": problem(error), "type": "value_error"}]})
        }
        _ => json!({"code": code, "detail": error.detail}),
    };
    *response.body_mut() = document.to_string().into();
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
}

fn location(error: &Error) -> Vec<&str> {
    let field = error.field.as_deref().filter(|field| *field != "body").unwrap_or_default();
    let mut steps = Vec::from_iter(field.split(['.', '[', ']']).filter(|step| !step.is_empty()));
    if let Some(first) = steps.first_mut() {
        *first = FIELDS.iter().find(|(own, _)| own == first).map_or(first, |(_, theirs)| theirs);
    }
    steps.insert(0, if error.code == IN_QUERY || field == "cursor" { "query" } else { "body" });
    steps
}

/// The detail, without the field that it starts with.
fn problem(error: &Error) -> &str {
    let rest =
        error.field.as_ref().and_then(|field| error.detail.strip_prefix(field)?.strip_prefix(": "));
    rest.unwrap_or(&error.detail)
}
