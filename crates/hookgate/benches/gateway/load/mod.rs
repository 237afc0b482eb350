//! The publishing side: numbered messages, shared out among a fixed set of connections.

mod measurement;
mod message;
mod orders;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use http::StatusCode;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

pub use self::measurement::{Measurement, Subject};
pub use self::message::{EVENT_TYPE, LARGE_BYTES, Orders, SOURCE_SECRET, Shape, Stamp};
use crate::client::Connection;
use crate::process::CpuClock;
use crate::receiver::Receiver;

const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Load {
    pub messages: u64,
    pub shape: Shape,
    pub connections: u64,
    /// Takes turns among this many tenants, instead of publishing for `default`.
    pub tenants: Option<u64>,
    /// The time between messages. Without it, a connection sends as soon as it has its reply.
    pub interval: Option<Duration>,
    /// How many endpoints get each message.
    pub fan_out: u32,
    /// The number of the first message, for a receiver that has had others.
    pub first: u64,
}

pub struct Progress {
    started: Instant,
    next: AtomicU64,
    refusals: AtomicU64,
}

impl Progress {
    pub fn refusals(&self) -> u64 {
        self.refusals.load(Relaxed)
    }
}

impl Load {
    pub fn new(messages: u64) -> Self {
        let shape = Shape::Single;
        Self {
            messages,
            shape,
            connections: 64,
            tenants: None,
            interval: None,
            fan_out: 1,
            first: 0,
        }
    }

    /// For filling a store quickly.
    pub fn bulk(messages: u64) -> Self {
        Self { shape: Shape::Batch(100), connections: 8, ..Self::new(messages) }
    }

    /// From the first request to the last reply.
    pub async fn publish(self, subject: &Subject) -> Result<Measurement> {
        let clock = CpuClock::start();
        let progress = self.send(subject).await?;
        Ok(Measurement {
            count: self.messages,
            elapsed: progress.started.elapsed(),
            cpu: subject.cpu(&clock),
            duplicates: 0,
            refusals: progress.refusals(),
        })
    }

    /// From the first request to the last arrival. Fails if any delivery is missing.
    pub async fn deliver(self, subject: &Subject, receiver: &Receiver) -> Result<Measurement> {
        let count = self.messages * u64::from(self.fan_out);
        let expected = receiver.tally().distinct + count;
        let clock = CpuClock::start();
        let progress = self.send(subject).await?;
        Ok(Measurement {
            count,
            elapsed: receiver.wait_for(expected).await? - progress.started,
            cpu: subject.cpu(&clock),
            duplicates: receiver.tally().duplicates,
            refusals: progress.refusals(),
        })
    }

    /// Returns once every message has been accepted.
    pub async fn send(self, subject: &Subject) -> Result<Arc<Progress>> {
        let progress =
            Arc::new(Progress { started: Instant::now(), next: 0.into(), refusals: 0.into() });
        over_connections(self.connections, |index| {
            let (address, _) = subject.nodes[index as usize % subject.nodes.len()];
            self.send_share(address, subject.key.clone(), progress.clone())
        })
        .await?;
        Ok(progress)
    }

    async fn send_share(self, to: SocketAddr, key: String, progress: Arc<Progress>) -> Result<()> {
        let mut connection = Connection::open(to, &key).await?;
        let step = self.shape.messages_in_request();
        loop {
            let offset = progress.next.fetch_add(step, Relaxed);
            if offset >= self.messages {
                return Ok(());
            }
            let sent = self.turn(offset, progress.started).await;
            let first = Stamp { number: self.first + offset, sent };
            let end = self.first + self.messages.min(offset + step);
            let tenant = self.tenants.map(|tenants| tenant_name(offset / step % tenants));
            let tenant = tenant.as_deref().unwrap_or("default");
            loop {
                let request = self.shape.request(&connection, tenant, first, end)?;
                let (status, reply) = connection.send(request).await?;
                if matches!(status, StatusCode::ACCEPTED | StatusCode::CREATED) {
                    break;
                }
                let reply = String::from_utf8_lossy(&reply);
                ensure!(status == StatusCode::SERVICE_UNAVAILABLE, "{status}: {reply}");
                progress.refusals.fetch_add(1, Relaxed);
                sleep(PAUSE_AFTER_REFUSAL).await;
            }
        }
    }

    /// Waits until a message is due, and returns the time that its latency counts from. One that
    /// found no free connection counts from when it was due, so that a stall cannot hide.
    async fn turn(self, offset: u64, started: Instant) -> Instant {
        let Some(interval) = self.interval else { return started };
        let due = started + interval.mul_f64((offset + 1) as f64);
        if due < Instant::now() {
            return due;
        }
        sleep_until(due).await;
        Instant::now()
    }
}

pub fn tenant_name(index: u64) -> String {
    format!("tenant-{index}")
}

/// Runs a task for each connection, and stops all of them at the first failure.
pub async fn over_connections<F>(connections: u64, task: impl FnMut(u64) -> F) -> Result<()>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let mut tasks: JoinSet<_> = (0..connections).map(task).collect();
    while let Some(result) = tasks.join_next().await {
        result??;
    }
    Ok(())
}
