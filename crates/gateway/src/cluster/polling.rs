//! This task finds the work whose announcement was lost.

use std::time::Duration;

use tokio::time::Instant;

use super::node::Node;
use crate::{news::News, signals::Signal};

const POLL_EVERY: Duration = Duration::from_secs(2);

pub(super) async fn run(Node { cluster, database, signals, .. }: Node) {
    loop {
        let started = Instant::now();
        if let Ok(waiting) = database.store.look_up(|tx| tx.waiting_lanes()).await {
            signals.send(Signal::Waiting(waiting));
            database.announcer.hear(News::Outbox);
        }
        // With very many lanes waiting, polling still takes only a small part of the time.
        let pause = (20 * started.elapsed()).clamp(POLL_EVERY, 5 * POLL_EVERY);
        let _ = tokio::time::timeout(pause, cluster.poll_now.notified()).await;
    }
}
