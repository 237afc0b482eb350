//! The one function that makes an attempt.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::time::{Instant, timeout};

use super::transport::DynTransport;
use super::{Attempt, Exchange, Outcome, Outgoing, Reply, ReplyLimits};
use crate::egress::{DynResolver, addresses_of};
use crate::net::{Client, describe};
use crate::{Blocked, EgressPolicy};

/// Makes single attempts. Clones share one resolver and one pool of connections, and can serve
/// tenants with different policies: a connection is reused only if its address passes the guard of
/// the attempt at hand.
#[derive(Clone)]
pub struct Sender(pub(super) Arc<Parts>);

pub(super) struct Parts {
    pub resolver: Arc<dyn DynResolver>,
    pub route: Route,
    pub limits: ReplyLimits,
}

pub(super) enum Route {
    Network(Client),
    Custom(Box<dyn DynTransport>),
}

/// How far an attempt got. It lives outside the future that the deadline cancels, so that a status
/// which has arrived still counts when the body never ends.
#[derive(Default)]
struct Progress {
    resolved: bool,
    unknown_host: bool,
    exchange: Exchange,
}

impl Sender {
    /// Runs the guard, then sends the request to an address that it checked. Redirects are not
    /// followed. Dropping the future abandons the attempt and closes its socket.
    pub async fn attempt(&self, policy: &EgressPolicy, outgoing: Outgoing<'_>) -> Attempt {
        let started = Instant::now();
        let mut progress = Progress::default();
        let result = timeout(outgoing.timeout, self.send(policy, &outgoing, &mut progress)).await;
        // A receiver that says 200 first and reads afterwards does not have the webhook yet.
        let cut_short = progress.exchange.writing && progress.exchange.is_accepted();
        let address = progress.exchange.address;
        if !cut_short && let Some(reply) = progress.exchange.reply {
            return Attempt { address, ..Attempt::answered(reply, started.elapsed()) };
        }
        // The name may have moved to another address.
        if progress.resolved
            && let Some(target) = outgoing.destination.target()
        {
            self.0.resolver.forget(&target.host);
        }
        let timed_out = || format!("timed out after {} s", outgoing.timeout.as_secs_f64());
        let (outcome, error) = match result {
            Ok(Err(failure)) => failure,
            _ if cut_short => {
                let cause = "the receiver answered, but did not read the whole body";
                (Outcome::Retryable, format!("{}: {cause}", timed_out()))
            }
            _ if progress.resolved => (Outcome::Retryable, timed_out()),
            _ => (Outcome::Unresolved, format!("DNS: {}", timed_out())),
        };
        let unknown_host = progress.unknown_host;
        Attempt { unknown_host, address, ..Attempt::unanswered(outcome, error, started.elapsed()) }
    }

    async fn send(
        &self,
        policy: &EgressPolicy,
        outgoing: &Outgoing<'_>,
        progress: &mut Progress,
    ) -> Result<(), (Outcome, String)> {
        let Parts { resolver, route, limits } = &*self.0;
        let whole = ReplyLimits { kept: 64 << 10, read: 64 << 10 };
        let limits = if outgoing.keeps_whole_reply { &whole } else { limits };
        let blocked = |blocked: Blocked| (Outcome::Blocked, blocked.to_string());
        let failed = |error| (Outcome::Retryable, describe(&error));

        let target = policy.admit(outgoing.destination).map_err(blocked)?;
        let addresses = addresses_of(target, outgoing.tenant, &**resolver)
            .await
            .map_err(|error| (Outcome::Unresolved, format!("DNS: {error}")))?;
        progress.unknown_host = addresses.is_empty();
        policy.check_answers(&target.host, &addresses).map_err(blocked)?;
        progress.resolved = true;

        match route {
            Route::Network(client) => {
                let sent =
                    client.send(outgoing, target, &addresses, *limits, &mut progress.exchange);
                sent.await.map_err(failed)
            }
            Route::Custom(transport) => {
                let request = outgoing.request(target).map_err(failed)?;
                let sockets: Vec<_> =
                    addresses.iter().map(|&ip| SocketAddr::new(ip, target.port)).collect();
                let response = transport.send_boxed(request, &sockets).await.map_err(failed)?;
                let reply = Reply::new(response.status(), response.headers());
                progress.exchange.reply.insert(reply).keep(response.body(), *limits);
                Ok(())
            }
        }
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}
