//! This module finds which of the URL's hosts accepts writes.
//!
//! After a failover, a connection that only reads would not notice anything, and would go on
//! reading old data from the former primary. So all of a node's connections use the same host. When
//! one finds that this host no longer accepts writes, or has to connect to another, the rest
//! follow.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{net::lookup_host, sync::watch, time::timeout};
use tokio_postgres::{Client, Config, Socket, config::SslMode, tls::MakeTlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::options::{Host, Options};
use crate::{Error, Result};

/// What fails during the start is not tried again, so the start waits out a stall this long.
pub(super) const START_PATIENCE: Duration = Duration::from_secs(60);

type Wire =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// Changes when the node has left the host that a connection was made to.
pub(super) type HostWatch = watch::Receiver<usize>;

#[derive(Clone)]
pub(crate) struct Server(Arc<Shared>);

struct Shared {
    options: Options,
    tls: MakeRustlsConnect,
    /// The index of the host in use. It is tried first, so a silent one costs its timeout once.
    current: watch::Sender<usize>,
    is_starting: AtomicBool,
}

enum Failure {
    Silent,
    Refused(String),
}

impl Server {
    pub fn from_url(url: &str) -> Result<Self> {
        let options = Options::from_url(url)
            .map_err(|cause| Error::Setup(format!("the database URL cannot be used: {cause}")))?;
        let tls = MakeRustlsConnect::new(options.tls.clone());
        let (current, is_starting) = (watch::Sender::new(0), true.into());
        Ok(Self(Arc::new(Shared { options, tls, current, is_starting })))
    }

    /// The deadline to use in place of `usual`.
    pub(super) fn patience(&self, usual: Duration) -> Duration {
        if self.0.is_starting.load(Relaxed) { usual.max(START_PATIENCE) } else { usual }
    }

    pub(super) fn finish_starting(&self) {
        self.0.is_starting.store(false, Relaxed);
    }

    /// Makes every connection start anew, and so find the host that can write now.
    pub(super) fn leave_host(&self) {
        self.0.current.send_modify(|_| ());
    }

    pub(super) async fn connect(&self) -> Result<(Client, Wire, HostWatch)> {
        let mut connected = self.try_each_host().await;
        // The silence may have been a stall of this process, which must not end its start.
        if let Err(failures) = &connected
            && failures.iter().any(|(_, failure)| matches!(failure, Failure::Silent))
            && self.0.is_starting.load(Relaxed)
        {
            connected = self.try_each_host().await;
        }
        connected.map_err(|failures| Error::Unavailable(self.describe(failures)))
    }

    async fn try_each_host(&self) -> Result<(Client, Wire, HostWatch), Vec<(usize, Failure)>> {
        let Shared { options, current, .. } = &*self.0;
        let first = *current.borrow();
        let others = (0..options.hosts.len()).filter(|index| *index != first);
        let mut failures = Vec::new();
        for index in std::iter::once(first).chain(others) {
            match self.try_host(&options.hosts[index]).await {
                Ok((client, wire)) => {
                    current.send_if_modified(|host| std::mem::replace(host, index) != index);
                    return Ok((client, wire, current.subscribe()));
                }
                Err(failure) => failures.push((index, failure)),
            }
        }
        Err(failures)
    }

    /// The driver's own timeout ends once TCP has connected, so each address is given to it alone.
    async fn try_host(&self, host: &Host) -> Result<(Client, Wire), Failure> {
        let limit = self.0.options.connect_timeout;
        let configs = timeout(limit, self.configs_for(host)).await.map_err(|_| Failure::Silent)?;
        let mut failure = Failure::Refused("its name has no address".into());
        for config in configs.map_err(|error| Failure::Refused(error.to_string()))? {
            failure = match timeout(limit, config.connect(self.0.tls.clone())).await {
                Ok(Ok(connected)) => return Ok(connected),
                Ok(Err(error)) => Failure::Refused(match error.into() {
                    Error::Unavailable(cause) | Error::Fault(cause) => cause,
                    other => other.to_string(),
                }),
                Err(_) => Failure::Silent,
            };
        }
        Err(failure)
    }

    /// One for each of the host's addresses.
    async fn configs_for(&self, host: &Host) -> std::io::Result<Vec<Config>> {
        let mut config = self.0.options.config.clone();
        config.port(host.port);
        let is_socket = host.name.starts_with('/');
        let addresses = match host.address {
            Some(address) => vec![address],
            // As in libpq, sslmode does not apply to a Unix socket.
            None if is_socket => {
                config.host(&host.name).ssl_mode(SslMode::Disable);
                return Ok(vec![config]);
            }
            None => lookup_host((&*host.name, host.port)).await?.map(|found| found.ip()).collect(),
        };
        let config_for = |address: std::net::IpAddr| {
            let mut config = config.clone();
            config.host(if is_socket { address.to_string() } else { host.name.clone() });
            config.hostaddr(address);
            config
        };
        Ok(addresses.into_iter().map(config_for).collect())
    }

    /// Hosts go by their place in the URL, since a mistyped URL can put a password where a name is.
    fn describe(&self, mut failures: Vec<(usize, Failure)>) -> String {
        let Options { hosts, connect_timeout, .. } = &self.0.options;
        failures.sort_by_key(|(index, _)| *index);
        let causes = failures.into_iter().map(|(index, failure)| {
            let cause = match failure {
                Failure::Silent => format!("no answer within {connect_timeout:?}"),
                Failure::Refused(cause) => cause,
            };
            if hosts.len() == 1 { cause } else { format!("host {}: {cause}", index + 1) }
        });
        format!("no connection to PostgreSQL: {}", Vec::from_iter(causes).join("; "))
    }
}
