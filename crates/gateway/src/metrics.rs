//! These are the Prometheus metrics. No label holds a tenant or an endpoint, so their number is fixed.

use hookgate_store::{Millis, Next, Settlement, Tx, now};
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
    core::Collector,
};

use crate::error::{Error, Result};

const QUICK: [f64; 12] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0];
const SLOW: [f64; 13] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

pub(crate) struct Metrics {
    registry: Registry,
    pub messages: IntCounter,
    pub invalid_messages: IntCounterVec,
    pub events: IntCounter,
    pub duplicates: IntCounter,
    pub rejections: IntCounterVec,
    /// Succeeded, retried, dead.
    attempts: [IntCounter; 3],
    attempt_seconds: Histogram,
    delay_seconds: Histogram,
    pub commit_seconds: Histogram,
    pub in_flight: IntGauge,
    pub dropped_log_lines: IntCounter,
    pub store_up: IntGauge,
    pub store_damaged: IntGauge,
    backlog: IntGauge,
    oldest_due: IntGauge,
    outbox_age: IntGauge,
    dead_letters: IntGauge,
    failing_endpoints: IntGauge,
    held_endpoints: IntGauge,
    failing_sources: IntGauge,
    held_requests: IntGauge,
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
            invalid_messages: labelled(
                "messages_invalid_total",
                "Messages that did not fit the catalogue, by cause, whether or not they were refused.",
                "code",
            )?,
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
            held_endpoints: gauge(
                "held_endpoints",
                "Ordered endpoints where due deliveries wait behind one that is scheduled far ahead.",
            )?,
            failing_sources: gauge(
                "failing_sources",
                "Active sources that have refused all of their recent requests.",
            )?,
            held_requests: gauge(
                "held_requests",
                "Refused inbound requests that a mended secret may still recover.",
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
            Next::Cancelled => return,
        }
        self.attempt_seconds.observe(attempt.duration_ms as f64 / 1000.0);
        self.delay_seconds.observe((attempt.started_at - due_at).max(0) as f64 / 1000.0);
    }

    /// Sets the gauges that come from the store.
    pub fn count_stored_work(&self, tx: &Tx, breaker_failures: i64) -> Result<()> {
        let backlog = tx.backlog(None)?;
        let age = |since: Option<Millis>| since.map_or(0, |since| (now() - since).max(0) / 1000);
        self.backlog.set(backlog.pending);
        self.oldest_due.set(age(backlog.earliest_due));
        self.dead_letters.set(backlog.dead_letters);
        self.outbox_age.set(age(tx.outbox_waits_since()?));
        self.failing_endpoints.set(tx.count_failing_endpoints(breaker_failures)?);
        self.held_endpoints.set(tx.endpoints_with_held_keys(None, now(), usize::MAX)?.len() as i64);
        self.failing_sources.set(tx.failing_sources(None)?.len() as i64);
        self.held_requests.set(tx.count_held_requests(None)?);
        Ok(())
    }

    /// All of the metrics, in Prometheus's text format.
    pub fn text(&self) -> Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather()).map_err(Error::internal)
    }
}
