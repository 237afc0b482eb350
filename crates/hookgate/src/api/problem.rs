//! Errors as RFC 9457 problem documents.

use axum::{
    Extension,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use hookgate_gateway::{Error, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

pub const PROBLEM_JSON: &str = "application/problem+json";

/// It travels in the response's extensions, until the service writes it with the request's id.
#[derive(Clone)]
pub struct Problem(pub Box<Error>);

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDocument<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    /// Stable, and meant for programs.
    code: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
    request_id: &'a str,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

impl Problem {
    pub fn write_into(&self, response: &mut Response, request_id: &str) {
        let Error { kind, code, detail, field, .. } = &*self.0;
        let status =
            StatusCode::from_u16(kind.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let title = status.canonical_reason().unwrap_or_default();
        let field = field.as_deref();
        let document = ProblemDocument {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            code,
            detail,
            field,
            request_id,
        };
        *response.status_mut() = status;
        *response.body_mut() = serde_json::to_vec(&document).unwrap_or_default().into();

        let headers = response.headers_mut();
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(PROBLEM_JSON));
        let (name, value) = match kind {
            ErrorKind::Unavailable => (header::RETRY_AFTER, "1"),
            // Unless the route has named another.
            ErrorKind::Unauthorized => (header::WWW_AUTHENTICATE, "Bearer"),
            ErrorKind::TooLarge | ErrorKind::TooSlow => (header::CONNECTION, "close"),
            _ => return,
        };
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
}
