//! Opening a connection to one of the checked addresses.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use rustls::{ClientConfig, pki_types::ServerName};
use tokio_rustls::TlsConnector;

use super::Proxy;
use super::connection::Connection;
use super::stream::{Stream, first_to_connect, tcp};
use super::tls::{config_trusting, usual_roots};
use crate::egress::Target;
use crate::{SetupError, TlsIdentity, TrustedCertificates};

pub(crate) struct Dialer {
    tls: Arc<ClientConfig>,
    roots: Arc<TrustedCertificates>,
    proxy: Option<Proxy>,
}

impl Dialer {
    pub(crate) fn new(extra_roots_pem: &[u8], proxy: Option<Proxy>) -> Result<Self, SetupError> {
        let roots = usual_roots(extra_roots_pem)?;
        Ok(Self { tls: config_trusting(roots.clone())?.into(), roots, proxy })
    }

    pub(super) async fn connect(
        &self,
        target: &Target,
        addresses: &[IpAddr],
        identity: Option<&TlsIdentity>,
    ) -> io::Result<(IpAddr, Connection)> {
        let open = |ip| async move { Ok((ip, self.open(SocketAddr::new(ip, target.port)).await?)) };
        let (ip, mut stream) = first_to_connect(addresses, open).await?;
        if target.tls {
            let name = ServerName::try_from(target.host.to_string())
                .map_err(|_| io::Error::other("TLS: no certificate can be for this host name"))?;
            let config =
                identity.map_or(self.tls.clone(), |it| it.config(&self.tls, &self.roots).into());
            stream = Box::new(TlsConnector::from(config).connect(name, stream).await?);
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
