//! Where PostgreSQL is, read from a URL as libpq reads it.

use std::time::Duration;

use tokio_postgres::{Client, Config, Socket, tls::MakeTlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::TlsOptions;
use crate::{Error, Result};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

type Wire =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

#[derive(Clone)]
pub(crate) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    pub fn from_url(url: &str) -> Result<Self> {
        let (address, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        if !["postgres://", "postgresql://"].iter().any(|scheme| address.starts_with(scheme)) {
            return Err(Error::Setup("the database URL must start with postgres://".into()));
        }
        // The driver knows few of libpq's TLS parameters, so they are taken out and applied here.
        let mut tls = TlsOptions::default();
        let mut others = Vec::new();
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
        if config.get_application_name().is_none() {
            config.application_name("hookgate");
        }
        let (mode, tls) =
            tls.build().map_err(|cause| Error::Setup(format!("the database URL's {cause}")))?;
        config.ssl_mode(mode).keepalives_idle(Duration::from_secs(10));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }

    pub async fn connect(&self) -> Result<(Client, Wire)> {
        let patience = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_PATIENCE);
        match tokio::time::timeout(patience, self.config.connect(self.tls.clone())).await {
            Ok(connected) => Ok(connected?),
            Err(_) => {
                Err(Error::Unavailable(format!("no connection to PostgreSQL within {patience:?}")))
            }
        }
    }
}
