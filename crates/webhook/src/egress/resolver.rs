//! Names to addresses.
//!
//! "No such name" ends a delivery while "DNS is down" is worth a retry, so the two must never be
//! confused. Hickory's combined look-up reports only one of the errors that it meets across address
//! families and search domains, which is why both loops are here.

use std::borrow::Cow;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{BoxFuture, Either, select};
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig, ResolverOpts};
use hickory_resolver::lookup::Lookup;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{Hosts, TokioResolver, system_conf};

use super::Target;

/// How long to wait for one address family once the other has given addresses. Some servers never
/// answer AAAA. Going on without it is safe, since only checked addresses are dialled.
const OTHER_FAMILY_GRACE: Duration = Duration::from_millis(500);

/// A replacement for DNS. [`Transport`](crate::Transport) has an example.
pub trait Resolver: Send + Sync + 'static {
    /// The A and AAAA answers for `host`, in the order to try them. A name that does not exist has
    /// none; an error means that the answer is not known.
    fn resolve(&self, host: &str) -> impl Future<Output = io::Result<Vec<IpAddr>>> + Send;
}

/// [`Resolver`], as a trait object.
pub(crate) trait DynResolver: Send + Sync {
    fn resolve_boxed<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
}

impl<R: Resolver> DynResolver for R {
    fn resolve_boxed<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(self.resolve(host))
    }
}

pub(crate) async fn addresses_of<'a>(
    target: &'a Target,
    resolver: &dyn DynResolver,
) -> io::Result<Cow<'a, [IpAddr]>> {
    Ok(match &target.literal {
        Some(ip) => std::slice::from_ref(ip).into(),
        None => resolver.resolve_boxed(&target.host).await?.into(),
    })
}

/// The hosts file, then the system's name servers, with a cache that honours TTLs.
pub(crate) struct SystemResolver {
    hosts: Hosts,
    search: Vec<Name>,
    dns: TokioResolver,
}

impl SystemResolver {
    pub(crate) fn from_system() -> io::Result<Self> {
        let (config, options) = system_conf::read_system_conf().unwrap_or_else(|error| {
            tracing::warn!(%error, "no DNS configuration: asking 127.0.0.1, as the C library does");
            let local = NameServerConfig::udp_and_tcp(Ipv4Addr::LOCALHOST.into());
            (ResolverConfig::from_name_servers(vec![local]), ResolverOpts::default())
        });
        Self::new(config, options, Hosts::from_system().unwrap_or_default())
    }

    fn new(config: ResolverConfig, mut options: ResolverOpts, hosts: Hosts) -> io::Result<Self> {
        options.use_hosts_file = ResolveHosts::Never;
        let search = config.search().iter().chain(config.domain()).cloned().collect();
        let builder = TokioResolver::builder_with_config(config, TokioRuntimeProvider::default());
        Ok(Self {
            hosts,
            search,
            dns: builder.with_options(options).build().map_err(io::Error::other)?,
        })
    }

    /// The full names that `host` may stand for. With a dot in it, it most likely means itself.
    fn candidates<'a>(&'a self, host: &str, name: &'a Name) -> impl Iterator<Item = Name> + 'a {
        let search = if host.ends_with('.') { &[] } else { self.search.as_slice() };
        let searched = search.iter().filter_map(|domain| name.clone().append_domain(domain).ok());
        let (first, last) =
            if host.contains('.') { (Some(name), None) } else { (None, Some(name)) };
        first.cloned().into_iter().chain(searched).chain(last.cloned())
    }

    async fn both_families(&self, name: &Name) -> io::Result<Vec<IpAddr>> {
        let ipv4 = pin!(self.one_family(name, RecordType::A));
        let ipv6 = pin!(self.one_family(name, RecordType::AAAA));
        let (Either::Left((first, other)) | Either::Right((first, other))) =
            select(ipv4, ipv6).await;
        match first {
            Ok(mut found) if !found.is_empty() => {
                if let Ok(Ok(more)) = tokio::time::timeout(OTHER_FAMILY_GRACE, other).await {
                    found.extend(more);
                }
                found.sort_by_key(IpAddr::is_ipv6);
                Ok(found)
            }
            nothing => match other.await? {
                found if found.is_empty() => nothing,
                found => Ok(found),
            },
        }
    }

    async fn one_family(&self, name: &Name, family: RecordType) -> io::Result<Vec<IpAddr>> {
        match self.dns.lookup(name.clone(), family).await {
            Ok(lookup) => Ok(addresses(&lookup)),
            Err(error) if error.is_no_records_found() => Ok(Vec::new()),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

impl Resolver for SystemResolver {
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        let labels = host.split_terminator('.').map(str::as_bytes);
        let Ok(name) = Name::from_labels(labels) else { return Ok(Vec::new()) };
        let mut found: Vec<_> = [RecordType::A, RecordType::AAAA]
            .into_iter()
            .filter_map(|family| self.hosts.lookup_static_host(&Query::query(name.clone(), family)))
            .flat_map(|lookup| addresses(&lookup))
            .collect();
        let mut candidates = self.candidates(host, &name);
        while found.is_empty()
            && let Some(candidate) = candidates.next()
        {
            found = self.both_families(&candidate).await?;
        }
        Ok(found)
    }
}

fn addresses(lookup: &Lookup) -> Vec<IpAddr> {
    lookup.answers().iter().filter_map(|record| record.data.ip_addr()).collect()
}

#[cfg(test)]
mod tests;
