//! What every request gets: an id, a log line, and its error written out.

use std::convert::Infallible;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, Request, Uri, header},
    response::Response,
};
use hookgate_gateway::{ErrorKind, RequestId};
use hyper::{body::Incoming, service::Service as _};
use hyper_util::service::TowerToHyperService;

use super::{
    App, Peer, logged_path::without_tokens, problem::Problem, receive, reply_memory, spans, svix,
    unread_body::Watched,
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

#[derive(Clone)]
pub struct Service {
    routes: TowerToHyperService<Router>,
    app: App,
}

impl Service {
    pub fn new(routes: Router, app: App) -> Self {
        Self { routes: TowerToHyperService::new(routes), app }
    }

    pub async fn call(
        &self,
        mut request: Request<Incoming>,
        peer: &Peer,
    ) -> Result<Response, Infallible> {
        let request_id = RequestId::random();
        peer.begin_request(request_id);
        let request_id = request_id.digits();
        let request_id = str::from_utf8(&request_id).unwrap_or_default();
        request.extensions_mut().insert(peer.clone());
        let speaks_svix = svix::claim(request.uri_mut());
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let traces = self.app.config.traces.as_ref();
        let span = traces.and_then(|traces| spans::start(traces, &request, self.app.0.is_tls));
        let answer = self.routes.call(request.map(|body| Watched::new(body, peer)));
        let mut response = match span {
            Some(span) => Box::pin(spans::within(span, answer)).await?,
            None => answer.await?,
        };

        let path = || without_tokens(uri.path());
        if let Some(problem) = response.extensions_mut().remove::<Problem>() {
            problem.write_into(&mut response, request_id);
            if speaks_svix {
                svix::rewrite_error(&problem.0, &mut response);
            }
            match problem.0.kind {
                ErrorKind::Internal => {
                    tracing::error!(request_id, %method, path = path(), error = %problem.0, "a request failed")
                }
                ErrorKind::Unavailable => self.app.complaints.complain(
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
        let (memory, has_unread_body) = peer.end_request();
        if has_unread_body {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(match memory {
            Some(memory) => reply_memory::hold(response, memory),
            None => response,
        })
    }

    /// Takes the start of a request that got a 431 for its headers, and so never reached a route.
    pub async fn note_refused_head(&self, head: &[u8]) {
        let target = head.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
        if let Ok(uri) = Uri::try_from(target) {
            receive::note_refused_head(&self.app, uri.path()).await;
        }
    }
}
