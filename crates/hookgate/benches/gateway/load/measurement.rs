//! What a run of the load achieved, and what it cost.

use std::net::SocketAddr;
use std::process;
use std::time::Duration;

use sysinfo::Pid;

use crate::process::CpuClock;
use crate::report::Figure;

/// What the load is aimed at: Hookgate's nodes, or the relay.
pub struct Subject {
    pub name: &'static str,
    pub key: String,
    pub nodes: Vec<(SocketAddr, Pid)>,
    pub postmaster: Option<Pid>,
}

impl Subject {
    pub fn cpu(&self, clock: &CpuClock) -> Vec<(&'static str, Duration)> {
        let mut cpu = vec![
            (self.name, self.nodes.iter().map(|&(_, pid)| clock.of_process(pid)).sum()),
            ("load", clock.of_process(Pid::from_u32(process::id()))),
        ];
        cpu.extend(self.postmaster.map(|pid| ("PostgreSQL", clock.of_children(pid))));
        cpu
    }
}

#[derive(Clone)]
pub struct Measurement {
    /// Distinct deliveries; or requests accepted, where nothing is delivered.
    pub count: u64,
    pub elapsed: Duration,
    pub cpu: Vec<(&'static str, Duration)>,
    pub duplicates: u64,
    /// Replies of 503, after which the request was sent again.
    pub refusals: u64,
}

impl Measurement {
    pub fn rate(&self) -> f64 {
        self.count as f64 / self.elapsed.as_secs_f64()
    }

    pub fn figure(&self, label: impl Into<String>) -> Figure {
        Figure::new(label, self.rate(), "/s").note(self.costs())
    }

    pub fn costs(&self) -> String {
        let each = |(name, cpu): &(&str, Duration)| {
            format!("{name} {:.1}", cpu.as_micros() as f64 / self.count as f64)
        };
        let cpu: Vec<_> = self.cpu.iter().map(each).collect();
        let mut costs = format!("CPU µs each: {}", cpu.join(", "));
        for (count, what) in [(self.duplicates, "duplicates"), (self.refusals, "replies of 503")] {
            if count > 0 {
                costs += &format!("; {count} {what}");
            }
        }
        costs
    }
}
