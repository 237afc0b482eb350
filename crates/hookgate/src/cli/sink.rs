//! `hookgate sink`: a receiver to try things against, which does what a careful one would.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    response::IntoResponse,
};
use bytes::Bytes;
use clap::Args;
use hookgate_webhook::{Format, HeaderPrefix, Verifier, VerifyError};
use http::{HeaderMap, Method, StatusCode, Uri, header::WWW_AUTHENTICATE};
use serde_json::json;
use tokio::net::TcpListener;

use super::{
    input,
    output::{self, Output},
    record::Record,
};
use crate::process::signals;

/// Above the largest body that a gateway forwards by default.
const MAX_BODY_BYTES: usize = 64 << 20;

#[derive(Args)]
#[command(after_help = "A request to the path /fail/STATUS, such as /fail/503, gets that status.")]
pub struct Sink {
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8790")]
    listen: String,
    /// Check signatures with this secret or whpk_ key, and answer a bad one with 401; repeatable
    #[arg(long, env = "HOOKGATE_SECRET", hide_env_values = true, allow_hyphen_values = true)]
    secret: Vec<String>,
    /// Read such a secret from this file, or with - from standard input; repeatable
    #[arg(long, value_name = "FILE", value_parser = input::secret_file)]
    secret_file: Vec<String>,
    /// What the gateway sends in place of X-NextPDF
    #[arg(long, env = "HOOKGATE_HEADER_PREFIX", value_name = "PREFIX", default_value_t)]
    header_prefix: HeaderPrefix,
    /// Answer with this status
    #[arg(long, value_name = "STATUS", num_args = 0..=1, default_missing_value = "500")]
    #[arg(value_parser = failure)]
    fail: Option<StatusCode>,
    /// Fail only this many times, and then succeed
    #[arg(long, value_name = "COUNT", requires = "fail")]
    times: Option<u64>,
    /// Print each request as a line of JSON
    #[arg(long)]
    json: bool,
    #[arg(skip)]
    failed: AtomicU64,
}

impl Sink {
    pub async fn run(self) -> Result<()> {
        signals::exit_at_the_first()?;
        let listener = TcpListener::bind(self.listen.trim())
            .await
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        let address: SocketAddr = listener.local_addr()?;
        output::remark(format_args!("Receiving webhooks at http://{address}"));
        let app = Router::new().fallback(receive).layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
        Ok(axum::serve(listener, app.with_state(Arc::new(self))).await?)
    }

    /// `None` without a secret. Each is tried alone, since one may suit only the other format.
    fn verify(
        &self,
        format: Format,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Option<Result<(), VerifyError>> {
        let verify = |secret| {
            Verifier::new(format, [secret])?
                .prefix(self.header_prefix.clone())
                .verify(headers, body)
        };
        self.secret.iter().chain(&self.secret_file).map(verify).min_by_key(
            |verdict| match verdict {
                Ok(()) => 0,
                Err(VerifyError::Secret(_)) => 2,
                Err(_) => 1,
            },
        )
    }

    fn ordered_failure(&self, path: &str) -> Option<StatusCode> {
        let is_due =
            |_: &_| self.failed.fetch_add(1, Ordering::Relaxed) < self.times.unwrap_or(u64::MAX);
        let by_path = path.strip_prefix("/fail/").and_then(|status| failure(status).ok());
        by_path.or_else(|| self.fail.filter(is_due))
    }
}

async fn receive(
    State(sink): State<Arc<Sink>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let header =
        |name: &str| Some(String::from_utf8_lossy(headers.get(name)?.as_bytes()).into_owned());
    let is_svix = headers.contains_key("svix-signature");
    let (format, id, event_type) = if headers.contains_key("webhook-signature") || is_svix {
        let body = serde_json::from_slice::<Record>(&body).unwrap_or_default();
        (Format::Standard, header("svix-id").or(header("webhook-id")), body.get("type"))
    } else {
        let prefixed = |name| header(&format!("{}-{name}", sink.header_prefix));
        (Format::NextPdf, prefixed("delivery-id"), prefixed("event"))
    };
    let verdict = sink.verify(format, &with_standard_names(&headers), &body);
    let format = if is_svix { "svix" } else { format.as_str() };
    let (status, reply) = match &verdict {
        Some(Err(error)) => (StatusCode::UNAUTHORIZED, error.to_string()),
        _ => match sink.ordered_failure(uri.path()) {
            Some(status) => (status, "the sink was told to fail".into()),
            None => (StatusCode::OK, "ok".into()),
        },
    };

    let body = String::from_utf8_lossy(&body);
    if sink.json {
        let headers: serde_json::Map<_, _> =
            headers.keys().map(|name| (name.to_string(), header(name.as_str()).into())).collect();
        let request = json!({
            "method": method.as_str(), "path": uri.to_string(), "headers": headers, "body": body,
            "delivery_id": id, "event_type": event_type, "format": format,
            "signature_valid": verdict.map(|verdict| verdict.is_ok()),
            "http_status": status.as_u16(),
        });
        Output::Json.line(&request, "");
    } else {
        let signature = match verdict {
            Some(Ok(())) => format!("signature valid ({format})"),
            Some(Err(error)) => format!("signature INVALID: {error}"),
            None => "signature not checked: pass --secret".into(),
        };
        let names =
            [event_type, id].into_iter().flatten().map(|name| name + "  ").collect::<String>();
        // Held so that requests which arrive together do not mix their lines.
        let _turn = std::io::stdout().lock();
        output::say(format_args!(
            "{}  {method} {uri}  {names}{signature}  -> {status}",
            output::clock()
        ));
        body.lines().for_each(|line| output::say(format_args!("  {line}")));
    }
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Signature")]);
    (status, challenge, reply)
}

/// Svix signs as Standard Webhooks does, under header names of its own.
fn with_standard_names(headers: &HeaderMap) -> HeaderMap {
    let mut renamed = headers.clone();
    for (svix, standard) in [
        ("svix-id", "webhook-id"),
        ("svix-timestamp", "webhook-timestamp"),
        ("svix-signature", "webhook-signature"),
    ] {
        if let Some(value) = headers.get(svix) {
            renamed.insert(standard, value.clone());
        }
    }
    renamed
}

fn failure(text: &str) -> Result<StatusCode> {
    let status = text.trim().parse().ok().filter(|status| (300..600).contains(status));
    Ok(StatusCode::from_u16(status.context("expected a status from 300 to 599")?)?)
}
