//! The trait for looking up host names, which lets a test or a program replace the system's DNS.

use std::borrow::Cow;
use std::io;
use std::net::IpAddr;

use futures_util::future::BoxFuture;

use super::Target;

/// A replacement for DNS. [`Transport`](crate::Transport) has an example.
pub trait Resolver: Send + Sync + 'static {
    /// The A and AAAA answers for `host`, in the order to try them. A name that does not exist has
    /// none; an error means that the answer is not known.
    fn resolve(&self, host: &str) -> impl Future<Output = io::Result<Vec<IpAddr>>> + Send;
}

/// A [`Resolver`] or the system's, as a trait object.
pub(crate) trait DynResolver: Send + Sync {
    fn resolve_for<'a>(
        &'a self,
        host: &'a str,
        tenant: &'a str,
    ) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;

    /// Drops what is cached for `host`, because its addresses could not be reached.
    fn forget(&self, _host: &str) {}
}

impl<R: Resolver> DynResolver for R {
    fn resolve_for<'a>(
        &'a self,
        host: &'a str,
        _tenant: &'a str,
    ) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(self.resolve(host))
    }
}

pub(crate) async fn addresses_of<'a>(
    target: &'a Target,
    tenant: &str,
    resolver: &dyn DynResolver,
) -> io::Result<Cow<'a, [IpAddr]>> {
    Ok(match &target.literal {
        Some(ip) => std::slice::from_ref(ip).into(),
        None => resolver.resolve_for(&target.host, tenant).await?.into(),
    })
}
