//! What every request gets: an id, a log line, and its error written out.

use std::convert::Infallible;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, Request, header},
    response::Response,
};
use hookgate_gateway::{ErrorKind, Gateway};
use hyper::{body::Incoming, service::Service as _};
use hyper_util::service::TowerToHyperService;

use super::problem::Problem;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

#[derive(Clone)]
pub struct Service {
    routes: TowerToHyperService<Router>,
    gateway: Gateway,
}

impl Service {
    pub fn new(routes: Router, gateway: Gateway) -> Self {
        Self { routes: TowerToHyperService::new(routes), gateway }
    }

    pub async fn call(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let request_id = format!("{:016x}", fastrand::u64(..));
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let mut response = self.routes.call(request).await?;

        let path = || without_tokens(uri.path());
        if let Some(problem) = response.extensions_mut().remove::<Problem>() {
            problem.write_into(&mut response, &request_id);
            match problem.0.kind {
                ErrorKind::Internal => {
                    tracing::error!(request_id, %method, path = path(), error = %problem.0, "a request failed")
                }
                ErrorKind::Unavailable => self.gateway.complain(
                    "requests are getting 503",
                    format_args!("{} (request {request_id})", problem.0),
                ),
                _ => {}
            }
        }
        tracing::debug!(request_id, %method, path = path(), status = response.status().as_u16(), "request");
        let headers = response.headers_mut();
        headers.extend(HeaderValue::try_from(request_id).map(|id| (REQUEST_ID, id)));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if method == hyper::Method::GET {
            headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        }
        Ok(response)
    }
}

/// A path as it may be logged. A source's token follows `receive`, but a mistyped route can put it
/// anywhere, so every segment that is long enough to hold one is left out too. The query, which can
/// hold a provider's token, is never logged.
fn without_tokens(path: &str) -> String {
    const LONGEST_SEGMENT: usize = 20;
    const MOST_SEGMENTS: usize = 8;
    let mut follows_receive = false;
    let shown = path.splitn(MOST_SEGMENTS, '/').map(|segment| {
        let is_hidden = follows_receive || segment.len() > LONGEST_SEGMENT;
        follows_receive |= segment.eq_ignore_ascii_case("receive");
        if is_hidden && !segment.is_empty() { "***" } else { segment }
    });
    shown.collect::<Vec<_>>().join("/")
}
