//! HTTP and HTTPS to an address that the user has named: a gateway, an identity provider or a
//! collector of traces. No tenant chooses one of these, so the egress guard has no part here.
//! Redirects are never followed.

use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{
    HeaderMap, Method, Request, Response, Uri,
    header::{ACCEPT, USER_AGENT},
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use tokio::time::timeout;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Long enough for the test of an endpoint that hangs, or a replay of very many dead letters.
const REPLY_PATIENCE: Duration = Duration::from_secs(600);
/// Under the time after which a gateway closes a silent connection.
const IDLE_LIFE: Duration = Duration::from_secs(4);

const FETCHED_BYTES: usize = 4 << 20;

/// A request that got no whole reply.
#[derive(Debug, thiserror::Error)]
pub enum NoReply {
    #[error("cannot connect to {0}: {1}")]
    Unreachable(String, String),
    /// The request may have been acted on.
    #[error("no reply from {0}: {1}")]
    Lost(String, String),
}

#[derive(Clone)]
pub struct Http {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    patience: Duration,
}

impl Http {
    pub fn new(extra_roots_pem: &[u8]) -> Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_PATIENCE));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(hookgate_webhook::tls_client_config(extra_roots_pem)?)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let client = Client::builder(TokioExecutor::new())
            .pool_idle_timeout(IDLE_LIFE)
            .http1_title_case_headers(true)
            .build(connector);
        Ok(Self { client, patience: REPLY_PATIENCE })
    }

    /// Waits this long for the head of a reply, and for each piece of its body.
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { client: self.client.clone(), patience }
    }

    pub async fn open(
        &self,
        method: Method,
        uri: Uri,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Download>, NoReply> {
        let peer = uri.authority().map_or("", |authority| authority.as_str()).to_owned();
        let agent = concat!("hookgate/", env!("CARGO_PKG_VERSION"));
        headers.entry(USER_AGENT).or_insert(http::HeaderValue::from_static(agent));
        headers.entry(ACCEPT).or_insert(http::HeaderValue::from_static("*/*"));
        let mut request = Request::new(Full::new(body));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, uri, headers);
        let patience = self.patience;
        match timeout(patience, self.client.request(request)).await {
            Ok(Ok(reply)) => Ok(reply.map(|body| Download { body, peer, patience })),
            Ok(Err(error)) if error.is_connect() => {
                let mut cause = cause(error);
                if cause.contains("UnknownIssuer") || cause.contains("CaUsedAsEndEntity") {
                    cause += " (with a private CA, give its root as --ca-file)";
                }
                Err(NoReply::Unreachable(peer, cause))
            }
            Ok(Err(error)) => Err(NoReply::Lost(peer, cause(error))),
            Err(_) => Err(NoReply::Lost(peer, format!("nothing came for {patience:?}"))),
        }
    }

    pub async fn post(
        &self,
        uri: Uri,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Bytes>, NoReply> {
        let (head, body) = self.open(Method::POST, uri, headers, body).await?.into_parts();
        Ok(Response::from_parts(head, body.all().await?))
    }

    /// For the server's own calls. The reply must be small, and the patience covers all of it.
    pub async fn fetch(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let (request, body) = request.into_parts();
        let exchange = async {
            let reply = self.open(request.method, request.uri, request.headers, body).await?;
            let (head, download) = reply.into_parts();
            let body = Limited::new(download.body, FETCHED_BYTES).collect().await;
            Ok(Response::from_parts(head, body.map_err(anyhow::Error::from_boxed)?.to_bytes()))
        };
        timeout(self.patience, exchange).await.context("no whole reply came in time")?
    }
}

/// A reply's body, still to be read.
pub struct Download {
    body: Incoming,
    peer: String,
    patience: Duration,
}

impl Download {
    pub async fn next(&mut self) -> Result<Option<Bytes>, NoReply> {
        let lost = |cause| NoReply::Lost(self.peer.clone(), cause);
        let frame = timeout(self.patience, self.body.frame()).await;
        let frame = frame.map_err(|_| lost("the reply stopped midway".into()))?;
        let frame = frame.transpose().map_err(|error| lost(cause(error)))?;
        Ok(frame.and_then(|frame| frame.into_data().ok()))
    }

    pub async fn all(mut self) -> Result<Bytes, NoReply> {
        let mut all = Vec::new();
        while let Some(piece) = self.next().await? {
            all.extend_from_slice(&piece);
        }
        Ok(all.into())
    }
}

/// The innermost error, which is the one that tells a person what happened.
fn cause(error: impl Into<anyhow::Error>) -> String {
    error.into().root_cause().to_string()
}
