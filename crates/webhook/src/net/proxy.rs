//! This module opens tunnels through an HTTP CONNECT proxy.
//!
//! Given a host name, the proxy would look it up again, and might connect to an address that the
//! guard never checked. So it is always asked for an address. The operator chose the proxy itself,
//! so the guard does not check the proxy's own address.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{TryFutureExt, future::try_join};
use http::Request;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;

use super::describe;
use super::stream::{Stream, first_to_connect, tcp};
use crate::egress::{DynResolver, addresses_of};
use crate::{Destination, SetupError};

/// The proxy serves every tenant, so its name is looked up in a share that is none of theirs.
const OPERATOR: &str = "(proxy)";

pub(crate) struct Proxy {
    url: Destination,
    resolver: Arc<dyn DynResolver>,
}

impl Proxy {
    pub(crate) fn new(url: &str, resolver: Arc<dyn DynResolver>) -> Result<Self, SetupError> {
        let url = Destination::parse(url).ok().filter(|url| url.scheme() == "http");
        let expected = || SetupError::Proxy("expected a URL like http://host:port".into());
        Ok(Self { url: url.ok_or_else(expected)?, resolver })
    }

    pub(super) async fn tunnel(&self, to: SocketAddr) -> io::Result<Box<dyn Stream>> {
        let labelled = |error| io::Error::other(format!("proxy: {}", describe(&error)));
        self.negotiate(to).await.map_err(labelled)
    }

    async fn negotiate(&self, to: SocketAddr) -> io::Result<Box<dyn Stream>> {
        let proxy = self.url.target().expect("an http URL has a target");
        let addresses = addresses_of(proxy, OPERATOR, &*self.resolver).await?;
        let stream = first_to_connect(&addresses, |ip| tcp((ip, proxy.port).into()))
            .await
            .inspect_err(|_| self.resolver.forget(&proxy.host))?;
        let (mut requests, driver) = http1::Builder::new()
            .title_case_headers(true)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(io::Error::other)?;

        let mut request = Request::connect(to.to_string()).header(HOST, to.to_string());
        if let Some(basic) = self.url.authorization() {
            request = request.header(PROXY_AUTHORIZATION, basic);
        }
        let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
        let upgrade = async {
            let response = requests.send_request(request).await.map_err(io::Error::other)?;
            if !response.status().is_success() {
                let status = response.status().as_u16();
                return Err(io::Error::other(format!("refused the tunnel with HTTP {status}")));
            }
            hyper::upgrade::on(response).await.map_err(io::Error::other)
        };
        let (tunnel, ()) =
            try_join(upgrade, driver.with_upgrades().map_err(io::Error::other)).await?;
        Ok(Box::new(TokioIo::new(tunnel)))
    }
}
