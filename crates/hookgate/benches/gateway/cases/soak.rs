//! Whether the rate holds, and the store stops growing, while retention runs.

use anyhow::Result;
use serde_json::json;
use tokio::time::Instant;

use super::Round;
use super::throughput::through_relay;
use crate::gateway::Gateway;
use crate::load::{Load, Measurement};
use crate::process::CpuClock;
use crate::receiver::{Manner, Receiver};
use crate::report::Figure;

const SOAK_MINUTES: u32 = 10;
/// The soak publishes in bursts, and lets no more than one burst wait. Otherwise a queue that grew
/// would look like a store that retention cannot keep small.
const BURST: u64 = 20_000;

impl Round<'_> {
    pub(super) async fn soak(&mut self) -> Result<Vec<Figure>> {
        let before = self.relay().await?;
        let (minute, burst) = (self.options.seconds(60), self.options.count(BURST));
        let receiver = Receiver::start(Manner::default())?;
        let retention = format!("--retention={}s", minute.as_secs());
        let gateway = Gateway::start(self.options, &[&retention]).await?;
        gateway.add_endpoint(json!({ "url": receiver.url(0) })).await?;
        let subject = gateway.subject().await?;

        let (mut figures, mut rates, mut published) =
            (vec![before.figure("relay, before")], Vec::new(), 0);
        for number in 1..=SOAK_MINUTES {
            let (clock, started) = (CpuClock::start(), Instant::now());
            let (arrived_before, mut refusals) = (receiver.tally().distinct, 0);
            while started.elapsed() < minute {
                let load = Load { first: published, ..Load::new(burst) };
                refusals += load.send(&subject).await?.refusals();
                receiver.wait_for(published).await?;
                published += burst;
            }
            let count = receiver.tally().distinct - arrived_before;
            let (elapsed, cpu) = (started.elapsed(), subject.cpu(&clock));
            let measured = Measurement { count, elapsed, cpu, duplicates: 0, refusals };
            let mib = gateway.bytes_on_disk().await? >> 20;
            let note = format!("{mib} MiB on disk; {}", measured.costs());
            figures.push(measured.figure(format!("minute {number}")).note(note));
            rates.push(measured.rate());
            eprintln!("  minute {number} of {SOAK_MINUTES}: {:.0}/s, {mib} MiB", measured.rate());
        }
        receiver.wait_for(published).await?;

        drop(gateway);
        // The machine's own speed drifts in ten minutes.
        let after = through_relay(self.load(), false).await?;
        let relay = before.rate().midpoint(after.rate());

        let mean = |rates: &[f64]| rates.iter().sum::<f64>() / rates.len() as f64;
        // Retention has nothing to remove in the first minute.
        let (early, late) = (mean(&rates[1..4]), mean(&rates[rates.len() - 3..]));
        let share = Figure::percent("mean, as a share of the relay", mean(&rates), relay);
        figures.extend([
            after.figure("relay, after"),
            share.target(self.options.database_url.is_some().then(|| self.plain_target())),
            Figure::percent("last three minutes against 2 to 4", late, early),
            Figure::new("duplicates", receiver.tally().duplicates as f64, ""),
        ]);
        Ok(figures)
    }
}
