//! Prometheus metrics. No label holds a tenant or an endpoint, so their number is fixed.

use std::time::Duration;

use hookgate_store::{Millis, Next, Settlement, Tx, now};
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
    core::Collector,
};
use tokio::time::timeout;

use crate::{Error, Gateway, Result};

const QUICK: [f64; 12] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0];
const SLOW: [f64; 13] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

/// Well within the 10 s after which Prometheus gives up on a scrape.
const STORE_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Metrics {
    registry: Registry,
    pub messages: IntCounter,
    pub events: IntCounter,
    pub duplicates: IntCounter,
    pub rejections: IntCounterVec,
    /// Succeeded, retried, dead.
    attempts: [IntCounter; 3],
    attempt_seconds: Histogram,
    delay_seconds: Histogram,
    pub commit_seconds: Histogram,
    pub in_flight: IntGauge,
    dropped_log_lines: IntCounter,
    store_up: IntGauge,
    store_damaged: IntGauge,
    backlog: IntGauge,
    oldest_due: IntGauge,
    outbox_age: IntGauge,
    dead_letters: IntGauge,
    failing_endpoints: IntGauge,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new_custom(Some("hookgate".into()), None)?;
        fn add<M: Collector + Clone + 'static>(
            to: &Registry,
            metric: prometheus::Result<M>,
        ) -> prometheus::Result<M> {
            metric.and_then(|metric| to.register(Box::new(metric.clone())).map(|()| metric))
        }
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let labelled =
            |name, help, label| add(&registry, IntCounterVec::new(Opts::new(name, help), &[label]));
        let histogram = |name, help, buckets: &[f64]| {
            add(
                &registry,
                Histogram::with_opts(HistogramOpts::new(name, help).buckets(buckets.to_vec())),
            )
        };
        let attempts =
            labelled("attempts_total", "Attempts, by what became of their delivery.", "outcome")?;
        Ok(Self {
            messages: counter("messages_accepted_total", "Messages stored.")?,
            events: counter("events_accepted_total", "Inbound events stored.")?,
            duplicates: counter("events_duplicate_total", "Inbound events that had come before.")?,
            rejections: labelled(
                "rejections_total",
                "Inbound requests refused, by cause.",
                "code",
            )?,
            attempts: ["succeeded", "retried", "dead"]
                .map(|outcome| attempts.with_label_values(&[outcome])),
            attempt_seconds: histogram(
                "attempt_duration_seconds",
                "How long receivers take.",
                &SLOW,
            )?,
            delay_seconds: histogram(
                "queue_delay_seconds",
                "From a delivery being due to its attempt.",
                &SLOW,
            )?,
            commit_seconds: histogram(
                "commit_duration_seconds",
                "How long shared commits take.",
                &QUICK,
            )?,
            in_flight: gauge("attempts_in_flight", "Attempts under way on this node.")?,
            dropped_log_lines: counter(
                "log_lines_dropped_total",
                "Log lines that were dropped because nothing read them in time.",
            )?,
            store_up: gauge("store_up", "1 while the store can be read and written.")?,
            store_damaged: gauge(
                "store_damaged",
                "1 once this node has met corrupt data in the store.",
            )?,
            backlog: gauge("backlog_deliveries", "Pending deliveries, of all nodes.")?,
            oldest_due: gauge(
                "oldest_due_delivery_age_seconds",
                "How long the oldest due delivery has been due.",
            )?,
            outbox_age: gauge(
                "outbox_age_seconds",
                "How long the outbox's oldest message has waited.",
            )?,
            dead_letters: gauge("dead_letters", "Dead letters that have not been replayed.")?,
            failing_endpoints: gauge(
                "failing_endpoints",
                "Active endpoints whose breaker is open.",
            )?,
            registry,
        })
    }

    pub fn attempts_made(&self) -> u64 {
        self.attempts.iter().map(IntCounter::get).sum()
    }

    pub fn observe(&self, due_at: Millis, Settlement { attempt, next, .. }: &Settlement) {
        let [succeeded, retried, dead] = &self.attempts;
        match next {
            Next::Succeeded => succeeded.inc(),
            Next::RetryAt(_) => retried.inc(),
            Next::Dead => dead.inc(),
        }
        self.attempt_seconds.observe(attempt.duration_ms as f64 / 1000.0);
        self.delay_seconds.observe((attempt.started_at - due_at).max(0) as f64 / 1000.0);
    }
}

impl Gateway {
    /// While the store is away, its gauges keep their last values and `hookgate_store_up` is 0.
    pub async fn metrics(&self) -> Result<String> {
        // Counting may wait behind slow lists, so only the quick check has to finish in time.
        let (ready, counted) = tokio::join!(
            timeout(STORE_PATIENCE, self.ready()),
            timeout(STORE_PATIENCE, self.browse(count_stored_work)),
        );
        let is_up = matches!(ready, Ok(Ok(()))) && !matches!(counted, Ok(Err(_)));
        self.metrics.store_up.set(is_up.into());
        self.metrics.store_damaged.set(hookgate_store::Error::known_damage().is_some().into());
        let families = self.metrics.registry.gather();
        TextEncoder::new().encode_to_string(&families).map_err(Error::internal)
    }

    /// Raises `hookgate_log_lines_dropped_total` to `total`. One task at a time may call this.
    pub fn set_dropped_log_lines(&self, total: u64) {
        let counter = &self.metrics.dropped_log_lines;
        counter.inc_by(total.saturating_sub(counter.get()));
    }
}

/// Sets the gauges itself, so that a count which comes too late for one scrape serves the next.
fn count_stored_work(gateway: &Gateway, tx: &Tx) -> Result<()> {
    let (metrics, backlog) = (&gateway.metrics, tx.backlog(None)?);
    let age = |since: Option<Millis>| since.map_or(0, |since| (now() - since).max(0) / 1000);
    metrics.backlog.set(backlog.pending);
    metrics.oldest_due.set(age(backlog.earliest_due));
    metrics.dead_letters.set(backlog.dead_letters);
    metrics.outbox_age.set(age(tx.outbox_waits_since()?));
    let breaker_failures = gateway.config.limits.breaker_failures;
    metrics.failing_endpoints.set(tx.count_failing_endpoints(breaker_failures)?);
    Ok(())
}
