//! A provider that sends events at a steady rate, and times the replies.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use http::StatusCode;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::client::Connection;
use crate::load::{Shape, Stamp};
use crate::report::{Figure, Target};

/// Together they send 200 a second.
const CONNECTIONS: u32 = 20;
const INTERVAL: Duration = Duration::from_millis(100);

/// Sorted. Each counts from when its event was due, so that a stall cannot hide.
pub struct Waits(Vec<Duration>);

impl Waits {
    /// Sends for as long as `work` takes. Fails if an event is refused.
    pub async fn beside<T>(
        address: SocketAddr,
        source: u64,
        work: impl Future<Output = Result<T>>,
    ) -> Result<(Self, T)> {
        let (is_over, started) = (Arc::new(AtomicBool::new(false)), Instant::now());
        let first_due = |index| started + INTERVAL * index / CONNECTIONS;
        let senders: JoinSet<_> = (1..=CONNECTIONS)
            .map(|it| send(address, source, first_due(it), is_over.clone()))
            .collect();
        let result = work.await?;
        is_over.store(true, Relaxed);
        let mut waits = senders.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
        waits.sort_unstable();
        Ok((Self(waits), result))
    }

    pub fn figure(&self, label: &str) -> Figure {
        let [p50, p99, max] = [50, 99, 100].map(|percent| {
            self.0[(self.0.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
        });
        let figure = Figure::new(format!("{label}: slowest"), max, "ms");
        figure.target(Target::AtMost(250.0)).note(format!("p50 {p50:.2}, p99 {p99:.2}"))
    }
}

async fn send(
    address: SocketAddr,
    source: u64,
    mut due: Instant,
    is_over: Arc<AtomicBool>,
) -> Result<Vec<Duration>> {
    let (mut connection, mut waits) = (Connection::open(address, "").await?, Vec::new());
    while waits.is_empty() || !is_over.load(Relaxed) {
        sleep_until(due).await;
        let request = Shape::Inbound(source).request(&connection, "", Stamp::now(0), 1)?;
        let (status, _) = connection.send(request).await?;
        ensure!(status == StatusCode::CREATED, "a genuine event got {status}");
        waits.push(due.elapsed());
        due += INTERVAL;
    }
    Ok(waits)
}
