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
use super::Round;
use crate::choices::Heavy;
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

    async fn beside(&self, load: Heavy, name: &str) -> Result<Vec<Figure>> {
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

        let mut bystander = Bystander::default();
        let outcome = bystander.beside(&gateway, timeout(LONGEST_LOAD, work)).await;
        let (failed, note) = match outcome {
            _ if gateway.nodes[0].has_ended() => (1.0, "the server aborted".into()),
            Ok(Err(error)) => (1.0, format!("{error:#}")),
            Ok(Ok(())) => (0.0, String::new()),
            Err(_) => (0.0, "the load was still running".into()),
        };
        let mut figures = bystander.figures(name);
        let failed = Figure::new(format!("{name}: failed"), failed, "");
        figures.push(failed.target(Target::AtMost(0.0)).note(note));
        Ok(figures)
    }
}

/// What the tenant `default` has felt so far.
#[derive(Default)]
pub struct Bystander {
    /// How long each took, and whether it was accepted.
    replies: Vec<(Duration, bool)>,
    watched: Duration,
    peak_mib: f64,
}

impl Bystander {
    pub async fn beside<T>(&mut self, gateway: &Gateway<'_>, work: impl Future<Output = T>) -> T {
        let (node, mut requests) = (&gateway.nodes[0], JoinSet::new());
        // Read as it goes, since a server that aborts takes the figure with it.
        let mut note_peak =
            || self.peak_mib = node.peak_resident_mib().unwrap_or(0.0).max(self.peak_mib);
        let watch = async {
            let mut ticks = interval(INTERVAL);
            for number in 0.. {
                let (due, key) = (ticks.tick().await, &gateway.admin_key);
                requests.spawn(timed(node.address, key.clone(), Some(number), due));
                if number % MESSAGES_FOR_EACH_LIST == 0 {
                    requests.spawn(timed(node.address, key.clone(), None, due));
                    note_peak();
                }
            }
        };
        let started = Instant::now();
        let outcome = tokio::select! {
            outcome = work => outcome,
            () = watch => unreachable!("the bystander goes on for ever"),
        };
        self.watched += started.elapsed();
        self.replies.extend(requests.join_all().await);
        note_peak();
        outcome
    }

    pub fn figures(&self, name: &str) -> Vec<Figure> {
        let refused = self.replies.iter().filter(|(_, is_accepted)| !is_accepted).count();
        let mut times =
            Vec::from_iter(self.replies.iter().map(|(time, _)| time.as_secs_f64() * 1000.0));
        times.sort_by(f64::total_cmp);
        let figure = |what, value, unit, most| {
            Figure::new(format!("{name}: {what}"), value, unit).target(Target::AtMost(most))
        };
        let note = format!("{} requests in {:.1} s", times.len(), self.watched.as_secs_f64());
        vec![
            figure("median", *times.get(times.len() / 2).unwrap_or(&0.0), "ms", 50.0).note(note),
            figure("slowest", *times.last().unwrap_or(&0.0), "ms", 250.0),
            figure("refused", refused as f64, "", 0.0),
            figure("peak memory", self.peak_mib, "MiB", 768.0),
        ]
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
