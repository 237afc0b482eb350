//! What one tenant feels while another is as heavy as the limits allow.
//!
//! The bystander publishes 20 small messages a second and lists its endpoints four times a second,
//! each on a new connection. It does not wait for one reply before the next request, so that a
//! stall counts against every request that it delays.

mod busy_tenant;
mod loads;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use http::Method;
use http_body_util::Full;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, timeout};

use self::busy_tenant::BusyTenant;
pub use self::loads::Heavy;
use super::Round;
use crate::client::Connection;
use crate::gateway::Gateway;
use crate::load::{Shape, Stamp};
use crate::receiver::{Manner, Receiver};
use crate::report::{Figure, Target};

const INTERVAL: Duration = Duration::from_millis(50);
/// A load that has not ended by then has shown what it does.
const LONGEST_LOAD: Duration = Duration::from_secs(30);
/// The bystander counts a request as refused after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MESSAGES_FOR_EACH_LIST: u64 = 5;

impl Round<'_> {
    pub(super) async fn bystander(&self) -> Result<Vec<Figure>> {
        let chosen = &self.options.loads;
        let loads = if chosen.is_empty() { Heavy::value_variants() } else { chosen };
        let mut figures = Vec::new();
        for load in loads {
            let name = load.to_possible_value().context("a load has no name")?;
            let name = name.get_name();
            figures.extend(self.beside(*load, name).await.with_context(|| name.to_owned())?);
        }
        Ok(figures)
    }

    async fn beside(&self, load: Heavy, name: &str) -> Result<[Figure; 5]> {
        let receiver = Receiver::start(Manner::default())?;
        let mut gateway = Gateway::start(self.options, load.flags()).await?;
        if let Some(limit) = load.open_files() {
            gateway.nodes.remove(0).stop().await?;
            gateway.open_files = Some(limit);
            gateway.add_node().await?;
        }
        gateway.add_endpoint(json!({ "url": receiver.url(0) })).await?;
        let busy = BusyTenant::new(&gateway, self.options, receiver.url(1)).await?;
        let work = load.prepare(&busy).await?;

        let (address, mut requests) = (gateway.nodes[0].address, JoinSet::new());
        let mut peak = 0.0;
        let watch = async {
            let mut ticks = interval(INTERVAL);
            for number in 0.. {
                let (due, key) = (ticks.tick().await, &gateway.admin_key);
                requests.spawn(timed(address, key.clone(), Some(number), due));
                if number % MESSAGES_FOR_EACH_LIST == 0 {
                    requests.spawn(timed(address, key.clone(), None, due));
                    // Read as it goes, since a server that aborts takes the figure with it.
                    peak = gateway.nodes[0].peak_resident_mib().unwrap_or(peak);
                }
            }
        };
        let started = Instant::now();
        let outcome = tokio::select! {
            outcome = timeout(LONGEST_LOAD, work) => outcome,
            () = watch => unreachable!("the bystander goes on for ever"),
        };
        let took = started.elapsed().as_secs_f64();

        let replies = requests.join_all().await;
        let refused = replies.iter().filter(|(_, is_accepted)| !is_accepted).count();
        let mut times = Vec::from_iter(replies.iter().map(|(time, _)| time.as_secs_f64() * 1000.0));
        times.sort_by(f64::total_cmp);
        let (failed, note) = match outcome {
            _ if gateway.nodes[0].has_ended() => (1.0, "the server aborted".into()),
            Ok(Err(error)) => (1.0, format!("{error:#}")),
            Ok(Ok(())) => (0.0, String::new()),
            Err(_) => (0.0, "the load was still running".into()),
        };
        let figure = |what, value, unit, most| {
            Figure::new(format!("{name}: {what}"), value, unit).target(Target::AtMost(most))
        };
        Ok([
            figure("median", times[times.len() / 2], "ms", 50.0)
                .note(format!("{} requests in {took:.1} s", times.len())),
            figure("slowest", times[times.len() - 1], "ms", 250.0),
            figure("refused", refused as f64, "", 0.0),
            figure(
                "peak memory",
                gateway.nodes[0].peak_resident_mib().unwrap_or(peak),
                "MiB",
                768.0,
            ),
            figure("failed", failed, "", 0.0).note(note),
        ])
    }
}

/// Publishes the message with that number, or else lists. Returns whether it was accepted, too.
async fn timed(to: SocketAddr, key: String, number: Option<u64>, due: Instant) -> (Duration, bool) {
    let call = async {
        let mut connection = Connection::open(to, &key).await?;
        let request = match number {
            Some(number) => Shape::Single.request(&connection, "default", Stamp::now(number), 0)?,
            None => {
                connection.request(Method::GET, "/endpoints", "default").body(Full::default())?
            }
        };
        connection.send(request).await
    };
    let is_accepted =
        matches!(timeout(LONGEST_WAIT, call).await, Ok(Ok((status, _))) if status.is_success());
    (due.elapsed(), is_accepted)
}
