//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::choices::{Case, Heavy};

/// Measures Hookgate beside a relay that stores nothing.
#[derive(Parser, Clone)]
#[command(name = "gateway", bin_name = "cargo bench -p hookgate --")]
pub struct Options {
    /// What to measure [default: all but `soak` and `migration`, and `nodes` only on PostgreSQL]
    cases: Vec<Case>,

    /// For `bystander`: only this load; repeat it for more
    #[arg(long = "load", value_name = "LOAD")]
    pub loads: Vec<Heavy>,

    /// Multiplies every count and duration; 0.1 gives a quick look
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,

    /// Runs everything this many times, and ends with the medians
    #[arg(long, default_value_t = 1, value_name = "ROUNDS")]
    pub repeat: u32,

    /// Uses PostgreSQL: each case makes a scratch database on this server, and drops it
    #[arg(long, value_name = "URL")]
    pub database_url: Option<String>,

    /// One more argument for `hookgate serve`, such as --server-arg=--max-in-flight=512
    #[arg(long = "server-arg", value_name = "ARGUMENT", allow_hyphen_values = true)]
    pub server_args: Vec<String>,

    /// The server to measure [default: the one built with this benchmark]
    #[arg(long, env = "HOOKGATE_BIN", value_name = "PATH")]
    #[arg(default_value = env!("CARGO_BIN_EXE_hookgate"), hide_default_value = true)]
    pub binary: PathBuf,

    /// Another server, such as the last release: each case runs on both, in turns. For
    /// `migration`, it is the one that fills the store
    #[arg(long, value_name = "PATH")]
    pub baseline: Option<PathBuf>,

    /// Runs the server under `ulimit -d`, so that it aborts when it asks for more memory than this
    #[arg(long, value_name = "MIB")]
    pub memory_cap: Option<u64>,

    /// Gives up on a case after this long
    #[arg(long, default_value_t = 30, value_name = "MINUTES")]
    time_limit: u64,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    pub fn cases(&self) -> Vec<Case> {
        if !self.cases.is_empty() {
            return self.cases.clone();
        }
        let usual = |case: &Case| match case {
            Case::Soak | Case::Migration => false,
            Case::Nodes => self.database_url.is_some(),
            _ => true,
        };
        Case::value_variants().iter().copied().filter(usual).collect()
    }

    /// The same options, for measuring the baseline.
    pub fn of_baseline(&self) -> Option<Self> {
        Some(Self { binary: self.baseline.clone()?, baseline: None, ..self.clone() })
    }

    pub fn count(&self, full_size: u64) -> u64 {
        ((full_size as f64 * self.scale) as u64).max(1)
    }

    pub fn seconds(&self, full_size: u64) -> Duration {
        Duration::from_secs(self.count(full_size))
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.time_limit.saturating_mul(60))
    }
}
