//! Svix's API, so that a team can move in by changing a URL and a token.
//!
//! It is a thin layer beside Hookgate's own API: each route translates names, and calls the same
//! services. An application is a tenant, and an endpoint is one in the `svix` format.

mod applications;
mod attempts;

mod endpoint_secrets;
mod endpoints;
mod errors;
mod event_types;
mod lists;
mod messages;
mod openapi_import;
mod portal_access;
mod requests;
mod tasks;
mod transformations;

use axum::{
    Router,
    http::{StatusCode, Uri},
    routing::{any, get},
};
use hookgate_gateway::{Error, ErrorKind};

pub use self::errors::rewrite_error;
use super::{App, problem::Problem};

const ROOT: &str = "/api/v1";
/// Svix's product for receiving, which has its own root.
const INGEST_ROOT: &str = "/ingest/api/v1";

pub fn routes() -> Router<App> {
    let of_endpoint = endpoints::routes().merge(endpoint_secrets::routes());
    let of_application = Router::new()
        .merge(of_endpoint.clone())
        .merge(messages::routes())
        .merge(attempts::routes())
        .merge(transformations::routes())
        .merge(tasks::endpoint_routes());
    let healthy = get(StatusCode::NO_CONTENT);
    let routes = Router::new()
        .merge(applications::routes())
        .nest("/app/{app_id}", of_application)
        // These belong to the tenant `default`, and subscribe to Hookgate's own events.
        .nest("/operational-webhook", of_endpoint)
        .merge(event_types::routes())
        .merge(portal_access::routes())
        .merge(tasks::routes())
        .route("/health", healthy.clone())
        .route("/health/ping", healthy)
        .route("/{*other}", any(not_supported));
    Router::new().nest(ROOT, routes).route(&format!("{INGEST_ROOT}/{{*other}}"), any(not_supported))
}

/// Whether a request is for this API. If so, a slash at the end of its path is trimmed.
pub fn claim(uri: &mut Uri) -> bool {
    let is_ours = [ROOT, INGEST_ROOT].iter().any(|root| uri.path().starts_with(root));
    if is_ours && uri.path().ends_with('/') {
        let (path, query) = (uri.path().trim_end_matches('/'), uri.query().unwrap_or_default());
        format!("{path}?{query}").parse().into_iter().for_each(|trimmed| *uri = trimmed);
    }
    is_ours
}

async fn not_supported() -> Problem {
    let detail = "This route of Svix's API is not supported by Hookgate.";
    Error::new(ErrorKind::NotFound, "not_supported", detail).into()
}
