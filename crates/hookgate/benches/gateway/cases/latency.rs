//! The time from publish to arrival, under a light and steady load.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Round;
use crate::gateway::Gateway;
use crate::load::{Load, Subject};
use crate::receiver::{Manner, Receiver};
use crate::relay;
use crate::report::{Figure, Target};

const INTERVAL: Duration = Duration::from_millis(5);
/// Thirty seconds, which is long enough for hanging attempts to time out and be made again.
const MESSAGES: u64 = 6000;
const HANGING_ENDPOINTS: u64 = 200;
const MESSAGES_FOR_EACH_HANGING: u64 = 50;

#[derive(Clone)]
pub struct Latency {
    p99_ms: f64,
    details: String,
}

impl Latency {
    fn figure(&self, label: &str) -> Figure {
        Figure::new(label, self.p99_ms, "ms").note(self.details.clone())
    }

    fn ratio_to(&self, other: &Self) -> Figure {
        Figure::new("ratio", self.p99_ms / other.p99_ms, "times")
    }
}

impl Round<'_> {
    pub(super) async fn latency(&mut self) -> Result<Vec<Figure>> {
        let receiver = timing_receiver()?;
        let (service, subject) = relay::start(vec![receiver.url(0)], None).await?;
        let relay = self.time(&subject, &receiver).await?;
        drop(service);
        let hookgate = self.undisturbed().await?;
        let ratio = hookgate.ratio_to(&relay).target(self.on_sqlite(Target::AtMost(4.0)));
        Ok(vec![relay.figure("relay, p99"), hookgate.figure("Hookgate, p99"), ratio])
    }

    pub(super) async fn isolation(&mut self) -> Result<Vec<Figure>> {
        let undisturbed = self.undisturbed().await?;
        let delay = Duration::from_secs(3600);
        let hanging = Receiver::start(Manner { delay, ..Manner::default() })?;
        let tenants = self.options.count(HANGING_ENDPOINTS);
        let gateway = Gateway::start(self.options, &[]).await?;
        gateway.add_tenants(tenants, 1, &hanging.url(0)).await?;
        let stuck =
            Load { tenants: Some(tenants), ..Load::new(tenants * MESSAGES_FOR_EACH_HANGING) };
        stuck.publish(&gateway.subject().await?).await?;
        hanging.wait_for(tenants).await?;

        let disturbed = self.time_hookgate(&gateway).await?;
        let tally = hanging.tally();
        Ok(vec![
            undisturbed.figure("Hookgate, p99"),
            disturbed.figure("while others hang, p99"),
            disturbed.ratio_to(&undisturbed).target(Target::AtMost(2.0)),
            Figure::new("attempts that hung", (tally.distinct + tally.duplicates) as f64, ""),
        ])
    }

    async fn undisturbed(&mut self) -> Result<Latency> {
        let latency = match self.undisturbed.take() {
            Some(known) => known,
            None => self.time_hookgate(&Gateway::start(self.options, &[]).await?).await?,
        };
        Ok(self.undisturbed.insert(latency).clone())
    }

    async fn time_hookgate(&self, gateway: &Gateway<'_>) -> Result<Latency> {
        let receiver = timing_receiver()?;
        gateway.add_endpoint(json!({ "url": receiver.url(0) })).await?;
        self.time(&gateway.subject().await?, &receiver).await
    }

    async fn time(&self, subject: &Subject, receiver: &Receiver) -> Result<Latency> {
        let load = Load { interval: Some(INTERVAL), ..Load::new(self.options.count(MESSAGES)) };
        let costs = load.deliver(subject, receiver).await?.costs();
        let latencies = &mut receiver.tally().latencies;
        latencies.sort_unstable();
        let [p50, p99_ms, max] = [50, 99, 100].map(|percent| {
            latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
        });
        Ok(Latency { p99_ms, details: format!("p50 {p50:.2}, max {max:.2}; {costs}") })
    }
}

fn timing_receiver() -> Result<Receiver> {
    Receiver::start(Manner { record_latency: true, ..Manner::default() })
}
