//! Opening a connection to one of the checked addresses.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::Proxy;
use super::connection::{Connection, Stream};
use crate::egress::Target;

/// How long an address has before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

pub(crate) struct Dialer {
    tls: TlsConnector,
    proxy: Option<Proxy>,
}

impl Dialer {
    pub(crate) fn new(tls: ClientConfig, proxy: Option<Proxy>) -> Self {
        Self { tls: Arc::new(tls).into(), proxy }
    }

    pub(super) async fn connect(
        &self,
        target: &Target,
        addresses: &[IpAddr],
    ) -> io::Result<(IpAddr, Connection)> {
        let open = |ip| async move { Ok((ip, self.open(SocketAddr::new(ip, target.port)).await?)) };
        let (ip, mut stream) = first_to_connect(addresses, open).await?;
        if target.tls {
            let name = ServerName::try_from(target.host.to_string())
                .map_err(|_| io::Error::other("TLS: no certificate can be for this host name"))?;
            stream = Box::new(self.tls.connect(name, stream).await?);
        }
        Ok((ip, Connection::over(stream).await?))
    }

    async fn open(&self, address: SocketAddr) -> io::Result<Box<dyn Stream>> {
        match &self.proxy {
            Some(proxy) => proxy.tunnel(address).await,
            None => Ok(Box::new(tcp(address).await?)),
        }
    }
}

pub(super) async fn tcp(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Tries the addresses in order, without letting a silent one use up the deadline. If all fail,
/// the first failure is the one reported.
pub(super) async fn first_to_connect<T, F: Future<Output = io::Result<T>>>(
    addresses: &[IpAddr],
    connect: impl Fn(IpAddr) -> F,
) -> io::Result<T> {
    let mut untried = addresses.iter().copied();
    let mut racing = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        racing.extend(untried.next().map(&connect));
        let finished = match untried.len() {
            0 => Ok(racing.next().await),
            _ => tokio::time::timeout(HEAD_START, racing.next()).await,
        };
        match finished {
            Ok(Some(Ok(connected))) => return Ok(connected),
            Ok(Some(Err(error))) => first_error = first_error.or(Some(error)),
            Ok(None) => return Err(first_error.unwrap_or_else(|| io::Error::other("no address"))),
            Err(_head_start_over) => {}
        }
    }
}
