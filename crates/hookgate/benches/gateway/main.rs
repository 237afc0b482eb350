//! The benchmark: `cargo bench -p hookgate -- [cases] [options]`.
//!
//! This process is the load. It publishes to a real `hookgate serve` and receives the deliveries, on
//! the same cores. Rates depend on the machine, so most targets are ratios to a relay that does the
//! same job and stores nothing, measured in the same round.

mod cases;
mod choices;
mod client;
mod database;
mod gateway;
mod load;
mod options;
mod process;
mod receiver;
mod relay;
mod report;

use std::{env, thread};

use anyhow::{Context, Result, bail};
use clap::Parser;
use tokio::time::timeout;

use crate::cases::Round;
use crate::options::Options;
use crate::report::Report;

/// The server's allocator, so that the relay is not at a disadvantage.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> Result<()> {
    if let Ok(settings) = env::var(relay::SETTINGS_VARIABLE) {
        return relay::serve(serde_json::from_str(&settings)?).await;
    }
    // `cargo test --all-targets` runs this program too, but without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    // Dropping a case ends its children and removes its store.
    tokio::select! {
        result = run(&options) => result,
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
    }
}

async fn run(options: &Options) -> Result<()> {
    let store = if options.database_url.is_some() { "PostgreSQL" } else { "SQLite" };
    let build = if cfg!(debug_assertions) { "debug" } else { "optimised" };
    let cores = thread::available_parallelism()?;
    println!("{store}, {cores} cores, {build} build, scale {}", options.scale);

    let baseline = options.of_baseline();
    let (mut report, mut baseline_report) = (Report::default(), Report::default());
    for number in 1..=options.repeat {
        if options.repeat > 1 {
            println!("\n== Round {number} of {} ==", options.repeat);
        }
        let (mut round, mut baseline_round) =
            (Round::new(options), baseline.as_ref().map(Round::new));
        for case in options.cases() {
            let mut turns = vec![("", &mut round, &mut report)];
            let suits = |options: &Options| case.can_compare_with(&options.binary);
            if let Some(round) =
                baseline_round.as_mut().filter(|_| baseline.as_ref().is_some_and(suits))
            {
                turns.push((", on the baseline", round, &mut baseline_report));
            }
            // Whichever runs second inherits the other's disk writes, so the order alternates.
            if number % 2 == 0 {
                turns.reverse();
            }
            for (which, round, report) in turns {
                println!("\n{case}{which}");
                let figures = timeout(options.time_limit(), round.run(case))
                    .await
                    .with_context(|| format!("{case} took longer than --time-limit"))?
                    .with_context(|| format!("{case} failed"))?;
                figures.iter().for_each(|figure| println!("{figure}"));
                report.add(case, figures);
            }
        }
    }
    if options.repeat > 1 || !baseline_report.is_empty() {
        print!(
            "\n== Medians of {} rounds ==\n{}",
            options.repeat,
            report.medians(&baseline_report)
        );
    }
    Ok(())
}
