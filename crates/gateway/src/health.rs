//! The service that tells probes and Prometheus how this node is doing.
//!
//! It matters most while the store is away, so a scrape never waits long for the store.

use std::{sync::Arc, time::Duration};

use hookgate_store::{Committer, Tx};
use tokio::time::timeout;

use crate::{database::Database, error::Result, metrics::Metrics};

/// Well within the 10 s after which Prometheus gives up on a scrape.
const STORE_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Health {
    pub(crate) database: Database,
    pub(crate) committer: Arc<Committer>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) breaker_failures: i64,
}

impl Health {
    /// Fails while publishes, or the outcomes of attempts, cannot be written, and from the first
    /// sign of damage until a restart.
    pub async fn ready(&self) -> Result<()> {
        if let Some(damage) = hookgate_store::Error::known_damage() {
            return Err(damage.into());
        }
        self.database.look_up(|tx| Ok(tx.ping()?)).await?;
        self.committer.failure().map_or(Ok(()), |error| Err(error.into()))
    }

    /// While the store is away, its gauges keep their last values and `hookgate_store_up` is 0.
    pub async fn metrics(&self) -> Result<String> {
        // The count sets the gauges itself, so one that comes too late for this scrape serves the next.
        let (metrics, breaker_failures) = (self.metrics.clone(), self.breaker_failures);
        let count = move |tx: &Tx| metrics.count_stored_work(tx, breaker_failures);
        // Counting may wait behind slow lists, so only the quick check has to finish in time.
        let (ready, counted) = tokio::join!(
            timeout(STORE_PATIENCE, self.ready()),
            timeout(STORE_PATIENCE, self.database.browse(None, count)),
        );
        let is_up = matches!(ready, Ok(Ok(()))) && !matches!(counted, Ok(Err(_)));
        self.metrics.store_up.set(is_up.into());
        self.metrics.store_damaged.set(hookgate_store::Error::known_damage().is_some().into());
        self.metrics.text()
    }

    /// Raises `hookgate_log_lines_dropped_total` to `total`. One task at a time may call this.
    pub fn set_dropped_log_lines(&self, total: u64) {
        let counter = &self.metrics.dropped_log_lines;
        counter.inc_by(total.saturating_sub(counter.get()));
    }
}
