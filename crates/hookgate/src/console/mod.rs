//! The console, the portal and the API reference: static pages, compiled into the binary.
//!
//! The pages hold no data and need no key; they call the JSON API like any other client. They name
//! their assets and the API by relative address, so they also work under a proxy's path prefix.

mod assets;
mod notice;

use axum::{
    Json, Router,
    http::{HeaderValue, StatusCode, header},
    middleware::map_response,
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use serde_json::json;

pub use self::notice::Notice;
use crate::settings::{Logo, PortalArgs};

/// Pages show untrusted text. Should any of it ever become markup, it can neither run nor call out.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

/// The operator's pages, which no other page may frame.
pub fn console<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let pages = Router::new()
        .route("/", get(Redirect::temporary("ui")))
        .route("/ui", get(Html(include_str!("../../ui/console.html"))))
        .route("/ui/", get(Redirect::temporary("../ui")))
        .route("/ui/assets/{*path}", get(assets::serve))
        .route("/docs", get(Html(include_str!("../../ui/docs.html"))))
        .route("/docs/", get(Redirect::temporary("../docs")));
    protect(pages, &[], None)
}

/// The pages for a tenant's customers. The brand needs no key, so that even an error page has it.
pub fn portal<S: Clone + Send + Sync + 'static>(settings: &PortalArgs) -> Router<S> {
    let PortalArgs { portal_frame_origin, portal_name, portal_logo, portal_color, .. } =
        settings.clone();
    let brand =
        json!({"name": portal_name, "color": portal_color, "has_logo": portal_logo.is_some()});
    let logo_origin = match &portal_logo {
        Some(Logo::Elsewhere(url)) => Some(url.origin().ascii_serialization()),
        _ => None,
    };
    let logo = async move || match portal_logo {
        Some(Logo::File { content_type, bytes }) => {
            ([(header::CONTENT_TYPE, content_type)], bytes).into_response()
        }
        Some(Logo::Elsewhere(url)) => Redirect::temporary(url.as_str()).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    };
    let pages = Router::new()
        .route("/portal/api/brand", get(async move || Json(brand)))
        .route("/portal/logo", get(logo))
        .route("/portal", get(Html(include_str!("../../ui/portal.html"))))
        .route("/portal/", get(Redirect::temporary("../portal")))
        .route("/portal/assets/{*path}", get(assets::serve));
    protect(pages, &portal_frame_origin, logo_origin)
}

pub fn protect<S: Clone + Send + Sync + 'static>(
    pages: Router<S>,
    frame_origins: &[String],
    image_origin: Option<String>,
) -> Router<S> {
    let images = image_origin.map_or("'self'".into(), |origin| format!("'self' {origin}"));
    let ancestors =
        if frame_origins.is_empty() { "'none'".to_owned() } else { frame_origins.join(" ") };
    let policy =
        HeaderValue::try_from(format!("{POLICY}; img-src {images}; frame-ancestors {ancestors}"))
            .expect("origins are checked with the settings");
    pages.route_layer(map_response(move |mut response: Response| {
        response.headers_mut().extend([
            (header::CONTENT_SECURITY_POLICY, policy.clone()),
            (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
            (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
            // After an upgrade, a browser must not mix old modules with new ones.
            (header::CACHE_CONTROL, HeaderValue::from_static("no-cache")),
        ]);
        std::future::ready(response)
    }))
}
