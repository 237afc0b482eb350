//! The seam at which the network can be replaced.

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};

/// A replacement for the HTTPS client. With a [`Resolver`](crate::Resolver) too, the whole path
/// runs offline, guard and retries included.
///
/// ```
/// use std::{io, net::{IpAddr, SocketAddr}};
/// use hookgate_webhook::{bytes::Bytes, http::{Request, Response}, *};
///
/// struct Offline;
///
/// impl Resolver for Offline {
///     async fn resolve(&self, _host: &str) -> io::Result<Vec<IpAddr>> {
///         Ok(vec![[127, 0, 0, 1].into()])
///     }
/// }
///
/// impl Transport for Offline {
///     async fn send(&self, request: Request<Bytes>, _: &[SocketAddr]) -> io::Result<Response<Bytes>> {
///         verify(Format::NextPdf, ["secret"], request.headers(), request.body()).unwrap();
///         Ok(Response::default())
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let sender = Sender::builder().resolver(Offline).transport(Offline).build()?;
/// let policy = EgressPolicy::default().allow_loopback();
/// let manager = WebhookManager::new(WebhookDelivery::new(sender).with_egress_policy(policy));
/// let acme = TenantContext::new("acme");
/// manager.register(&acme, WebhookRegistration::new("a", "acme", "https://a.test/", "secret")?)?;
///
/// let event = JobEvent::new("job-1", JobEventType::Completed, [1, 2, 3]);
/// assert_eq!(manager.dispatch(&acme, &event).await?, 1);
/// # Ok(()) }
/// ```
pub trait Transport: Send + Sync + 'static {
    /// Sends `request` to one of `addresses`, which the guard has passed. To keep the guard's
    /// promise, it must not resolve the host again or follow a redirect.
    ///
    /// The future is dropped at the attempt's deadline. An error's text is recorded as the
    /// attempt's error.
    fn send(
        &self,
        request: Request<Bytes>,
        addresses: &[SocketAddr],
    ) -> impl Future<Output = io::Result<Response<Bytes>>> + Send;
}

/// [`Transport`], as a trait object.
pub(super) trait DynTransport: Send + Sync {
    fn send_boxed<'a>(
        &'a self,
        request: Request<Bytes>,
        addresses: &'a [SocketAddr],
    ) -> BoxFuture<'a, io::Result<Response<Bytes>>>;
}

impl<T: Transport> DynTransport for T {
    fn send_boxed<'a>(
        &'a self,
        request: Request<Bytes>,
        addresses: &'a [SocketAddr],
    ) -> BoxFuture<'a, io::Result<Response<Bytes>>> {
        Box::pin(self.send(request, addresses))
    }
}
