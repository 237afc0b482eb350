//! A sender's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::sender::{Parts, Route};
use super::transport::DynTransport;
use super::{ReplyLimits, Sender, Transport};
use crate::egress::{DynResolver, SystemResolver};
use crate::net::{Client, Dialer, Pool, Proxy};
use crate::{Resolver, SetupError};

/// Settings for a [`Sender`].
#[must_use]
pub struct SenderBuilder {
    extra_roots_pem: Vec<u8>,
    proxy: Option<String>,
    max_idle: usize,
    idle_timeout: Duration,
    limits: ReplyLimits,
    resolver: Option<Arc<dyn DynResolver>>,
    transport: Option<Box<dyn DynTransport>>,
}

impl Sender {
    /// A sender with the system's DNS and root certificates.
    ///
    /// # Errors
    ///
    /// As [`SenderBuilder::build`].
    pub fn new() -> Result<Self, SetupError> {
        Self::builder().build()
    }

    /// Starts from the defaults of [`Sender::new`].
    pub fn builder() -> SenderBuilder {
        SenderBuilder::default()
    }
}

impl Default for SenderBuilder {
    fn default() -> Self {
        Self {
            extra_roots_pem: Vec::new(),
            proxy: None,
            max_idle: 256,
            idle_timeout: Duration::from_secs(30),
            limits: ReplyLimits { kept: 4 * 1024, read: 64 * 1024 },
            resolver: None,
            transport: None,
        }
    }
}

impl SenderBuilder {
    /// Trusts the certificates in `pem` beside the system's: a private CA's, or a receiver's own
    /// self-signed one.
    pub fn extra_roots_pem(self, pem: Vec<u8>) -> Self {
        Self { extra_roots_pem: pem, ..self }
    }

    /// Connects through the HTTP CONNECT proxy at `http://[user:password@]host:port`. Names are
    /// still resolved here, and the tunnel goes to the address that was checked. Proxies named in
    /// the environment are never used.
    pub fn proxy(self, url: &str) -> Self {
        Self { proxy: Some(url.to_owned()), ..self }
    }

    /// How many idle connections are kept, over all destinations. The default is 256.
    pub fn max_idle_connections(self, total: usize) -> Self {
        Self { max_idle: total, ..self }
    }

    /// How long an idle connection is kept. The default is 30 s.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How many bytes of a reply's body are `kept` (4 KiB), and after how many `read` (64 KiB) the
    /// connection is closed instead of drained.
    pub fn reply_limits(self, kept: usize, read: usize) -> Self {
        Self { limits: ReplyLimits { kept: kept.min(read), read }, ..self }
    }

    /// Replaces DNS. The guard judges whatever this answers.
    pub fn resolver(self, resolver: impl Resolver) -> Self {
        Self { resolver: Some(Arc::new(resolver)), ..self }
    }

    /// Replaces the HTTPS client, and with it the settings for roots, proxy and idle connections.
    pub fn transport(self, transport: impl Transport) -> Self {
        Self { transport: Some(Box::new(transport)), ..self }
    }

    /// Reads the system's root certificates. A machine without them gets a warning in the log.
    ///
    /// # Errors
    ///
    /// When the extra roots or the proxy's URL are unusable.
    pub fn build(self) -> Result<Sender, SetupError> {
        let resolver = self.resolver.unwrap_or_else(|| Arc::new(SystemResolver::default()));
        let route = match self.transport {
            Some(transport) => Route::Custom(transport),
            None => {
                let proxy = self.proxy.map(|url| Proxy::new(&url, resolver.clone())).transpose()?;
                Route::Network(Client {
                    dialer: Dialer::new(&self.extra_roots_pem, proxy)?,
                    pool: Pool::new(self.max_idle, self.idle_timeout),
                })
            }
        };
        Ok(Sender(Arc::new(Parts { resolver, route, limits: self.limits })))
    }
}

impl fmt::Debug for SenderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SenderBuilder").finish_non_exhaustive()
    }
}
