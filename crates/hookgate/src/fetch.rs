//! The server's calls to services that its operator has named: the identity provider, and the
//! collector of traces. No tenant chooses these addresses, so the egress guard has no part here.

use std::{io, time::Duration};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};

const REPLY_BYTES: usize = 4 << 20;

#[derive(Debug, Clone)]
pub struct Fetcher(Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Fetcher {
    pub fn new(extra_roots_pem: &[u8]) -> anyhow::Result<Self> {
        let tls = hookgate_webhook::tls_client_config(extra_roots_pem)?;
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        Ok(Self(Client::builder(TokioExecutor::new()).build(connector.enable_http1().build())))
    }

    /// It follows no redirect.
    pub async fn send(
        self,
        request: Request<Bytes>,
        patience: Duration,
    ) -> io::Result<Response<Bytes>> {
        let exchange = async {
            let (head, body) = self.0.request(request.map(Full::new)).await?.into_parts();
            let body = Limited::new(body, REPLY_BYTES)
                .collect()
                .await
                .map_err(anyhow::Error::from_boxed)?;
            anyhow::Ok(Response::from_parts(head, body.to_bytes()))
        };
        tokio::time::timeout(patience, exchange)
            .await?
            .map_err(|error| io::Error::other(format!("{error:#}")))
    }
}
