//! Where PostgreSQL is, read from a URL as libpq reads it.

use std::time::Duration;

use tokio_postgres::{Client, Config, Socket, tls::MakeTlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::TlsOptions;
use crate::{Error, Result};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// Unless the URL says otherwise. After a failover, a node must not settle on a standby, nor keep
/// listening to a server that has vanished.
const DEFAULTS: &str = "application_name=hookgate&target_session_attrs=read-write\
    &keepalives_idle=10&keepalives_interval=5&keepalives_retries=3";

type Wire =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

#[derive(Clone)]
pub(crate) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    patience: Duration,
}

impl Server {
    pub fn from_url(url: &str) -> Result<Self> {
        let (address, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        if !["postgres://", "postgresql://"].iter().any(|scheme| address.starts_with(scheme)) {
            return Err(Error::Setup("the database URL must start with postgres://".into()));
        }
        // The driver knows few of libpq's TLS parameters, so they are taken out and applied here.
        let mut tls = TlsOptions::default();
        let mut others = vec![DEFAULTS];
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            if !form_urlencoded::parse(pair.as_bytes()).any(|(name, value)| tls.set(&name, &value))
            {
                others.push(pair);
            }
        }
        let mut config: Config = format!("{address}?{}", others.join("&")).parse().map_err(
            |error: tokio_postgres::Error| {
                let cause = std::error::Error::source(&error)
                    .map_or(error.to_string(), ToString::to_string);
                Error::Setup(format!("the database URL is not valid: {cause}"))
            },
        )?;
        let (mode, tls) =
            tls.build().map_err(|cause| Error::Setup(format!("the database URL's {cause}")))?;
        // As in libpq, each host has its own, so that a dead one does not use up the next one's.
        let per_host = config.get_connect_timeout().copied().unwrap_or(CONNECT_PATIENCE);
        let patience = per_host.saturating_mul(config.get_hosts().len().max(1) as u32);
        config.ssl_mode(mode).connect_timeout(per_host);
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), patience })
    }

    pub async fn connect(&self) -> Result<(Client, Wire)> {
        let patience = self.patience;
        match tokio::time::timeout(patience, self.config.connect(self.tls.clone())).await {
            Ok(connected) => Ok(connected?),
            Err(_) => {
                Err(Error::Unavailable(format!("no connection to PostgreSQL within {patience:?}")))
            }
        }
    }
}
