//! The spans of the requests that begin a webhook's way: publishing and receiving.

use axum::{http::Request, response::Response};
use hookgate_gateway::Traces;
use opentelemetry::{
    Context, KeyValue,
    context::FutureExt,
    trace::{SpanKind, Status, TraceContextExt},
};

use super::{logged_path::without_tokens, problem::Problem};

const RECEIVE: &str = "/sources/{id}/receive";

/// `None` for any other request. A span names the route and not the path, which can hold a token.
pub fn start<B>(traces: &Traces, request: &Request<B>, is_tls: bool) -> Option<Context> {
    let (method, path) = (request.method(), request.uri().path());
    let route = match Vec::from_iter(path.splitn(7, '/').skip(1))[..] {
        ["sources", _, "receive", ..] => RECEIVE,
        _ if method != "POST" => return None,
        ["messages"] => "/messages",
        ["messages", "batch"] => "/messages/batch",
        ["api", "v1", "app", _, "msg"] => "/api/v1/app/{app_id}/msg",
        _ => return None,
    };
    let method = ["GET", "HEAD", "POST", "PUT"].into_iter().find(|known| method == known)?;
    // Anybody can call a source, and must not decide what is sampled or where it belongs.
    let given = request.headers().get("traceparent").filter(|_| route != RECEIVE);
    let traceparent = given.and_then(|value| value.to_str().ok()).map(Into::into);
    let attributes = vec![
        KeyValue::new("http.request.method", method),
        KeyValue::new("http.route", route),
        KeyValue::new("url.path", without_tokens(path)),
        KeyValue::new("url.scheme", if is_tls { "https" } else { "http" }),
    ];
    Some(traces.continue_from(
        traceparent,
        format!("{method} {route}"),
        SpanKind::Server,
        attributes,
    ))
}

pub async fn within<E>(
    context: Context,
    answer: impl Future<Output = Result<Response, E>>,
) -> Result<Response, E> {
    let response = answer.with_context(context.clone()).await?;
    // A problem has not been written into its response yet.
    let refusal = response.extensions().get::<Problem>().map(|it| it.0.kind.http_status());
    let (span, status) = (context.span(), refusal.unwrap_or(response.status().as_u16()));
    span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
    if status >= 500 {
        span.set_attribute(KeyValue::new("error.type", status.to_string()));
        span.set_status(Status::error(""));
    }
    Ok(response)
}
