//! Workers that fetch their deliveries, while the usual load publishes.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{Method, StatusCode};
use http_body_util::Full;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::Round;
use crate::client::Connection;
use crate::gateway::Gateway;
use crate::load::{Measurement, over_connections};
use crate::process::CpuClock;
use crate::report::{Figure, Target};

const WORKERS: u64 = 4;
const BATCH: u64 = 100;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Batch {
    deliveries: Vec<Delivery>,
}

#[derive(Deserialize)]
struct Delivery {
    id: String,
}

struct Tally {
    seen: HashSet<String>,
    duplicates: u64,
    last_arrival: Instant,
}

impl Round<'_> {
    pub(super) async fn polling(&mut self) -> Result<Vec<Figure>> {
        let gateway = Gateway::start(self.options, &[]).await?;
        let endpoint =
            gateway.admin().await?.post("default", "/endpoints", json!({ "kind": "poll" })).await?;
        let token = endpoint["token"].as_str().context("no token in the reply")?;
        let (subject, load) = (gateway.subject().await?, self.load());

        let (clock, started) = (CpuClock::start(), Instant::now());
        let tally = Arc::new(Mutex::new(Tally {
            seen: HashSet::new(),
            duplicates: 0,
            last_arrival: started,
        }));
        let workers = over_connections(WORKERS, |_| {
            work(gateway.nodes[0].address, token.into(), load.messages, tally.clone())
        });
        let (progress, ()) = tokio::try_join!(load.send(&subject), workers)?;
        let measured = {
            let tally = tally.lock();
            Measurement {
                count: load.messages,
                elapsed: tally.last_arrival - started,
                cpu: subject.cpu(&clock),
                duplicates: tally.duplicates,
                refusals: progress.refusals(),
            }
        };
        drop(gateway);
        self.beside_plain(&measured, Some(Target::AtLeast(100.0))).await
    }
}

/// Polls until every message has come to one worker or another, and its own are acknowledged.
async fn work(
    to: SocketAddr,
    token: String,
    expected: u64,
    tally: Arc<Mutex<Tally>>,
) -> Result<()> {
    let (mut connection, mut ack) = (Connection::open(to, &token).await?, Vec::<String>::new());
    while !ack.is_empty() || (tally.lock().seen.len() as u64) < expected {
        let body = json!({ "ack": ack, "limit": BATCH, "wait_seconds": 1 }).to_string();
        let request =
            connection.request(Method::POST, "/poll", "default").body(Full::from(body))?;
        let (status, reply) = connection.send(request).await?;
        if status == StatusCode::SERVICE_UNAVAILABLE {
            sleep(Duration::from_millis(100)).await;
            continue;
        }
        ensure!(status.is_success(), "{status}: {}", String::from_utf8_lossy(&reply));
        let batch: Batch = serde_json::from_slice(&reply)?;
        ack = Vec::from_iter(batch.deliveries.into_iter().map(|delivery| delivery.id));

        let mut tally = tally.lock();
        for id in &ack {
            match tally.seen.insert(id.clone()) {
                true => tally.last_arrival = Instant::now(),
                false => tally.duplicates += 1,
            }
        }
        ensure!(
            tally.last_arrival.elapsed() < LONGEST_SILENCE,
            "some deliveries were never offered"
        );
    }
    Ok(())
}
