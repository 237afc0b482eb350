//! What can be measured, and the reference runs that cases share.

mod apply;
mod bystander;
mod erasure;
mod flood;
mod footprint;
mod genuine;
mod import;
mod large_store;
mod latency;
mod migration;
mod nodes;
mod polling;
mod soak;
mod throughput;
mod tracing;

use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

pub use self::bystander::Heavy;
use self::latency::Latency;
use crate::load::{Measurement, Shape};
use crate::options::Options;
use crate::report::{Figure, Target};

/// How many messages a measurement of throughput takes, at full scale.
const MESSAGES: u64 = 200_000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Case {
    /// 200,000 messages to one endpoint
    Throughput,
    /// The same, over 1,000 tenants with one endpoint each
    Tenants,
    /// Inbound events with random ids, received and stored
    Inbound,
    /// The same, each forwarded to an endpoint
    Forwarding,
    /// A random idempotency key on every message
    Idempotency,
    /// Publishing through Svix's API, with the idempotency key that its SDKs send
    SvixApi,
    /// Batches of 100
    Batches,
    /// Delivery over HTTPS
    Https,
    /// Each message to 10 endpoints
    FanOut,
    /// A simple transformation of every message
    Transform,
    /// Workers that poll in batches of 100, against pushing
    Polling,
    /// Every span exported to a collector, against no tracing
    Tracing,
    /// Bytes on disk for each message
    Disk,
    /// Publish to arrival, at 200 a second
    Latency,
    /// The same, while 200 endpoints of other tenants hang
    Isolation,
    /// One tenant's replies, while another does the heaviest things that the limits allow
    Bystander,
    /// Replies to genuine inbound events, beside a flood of forged ones at the same source
    Flood,
    /// Importing 1 million NENE2 events beside live ones, also with a kill halfway
    Import,
    /// Applying a file of 1,000 tenants with 10 endpoints each, and then again
    Apply,
    /// Erasing one person from 2 million messages beside a bystander, with a kill halfway
    Erasure,
    /// Throughput and every list, on a store that holds 2 million messages
    LargeStore,
    /// Memory and restart, with 1 million deliveries waiting for an endpoint that is down
    Backlog,
    /// Processor time at rest, with 100,000 endpoints
    Idle,
    /// Ten minutes at full speed, with retention running
    Soak,
    /// Upgrading a store of 2 million messages, also with a kill halfway; needs --baseline
    Migration,
    /// Three nodes against one, with slow receivers; needs --database-url
    Nodes,
}

impl Case {
    /// Whether that server can run it too. An older one may lack the feature, and then it also lacks
    /// a command that came with the feature.
    pub fn can_compare_with(self, baseline: &Path) -> bool {
        let command: &[&str] = match self {
            Self::Migration => return false,
            Self::SvixApi => &["import", "svix"],
            Self::Transform => &["transforms"],
            Self::Polling => &["poll"],
            Self::Tracing | Self::Apply => &["apply"],
            Self::Erasure => &["erasures"],
            _ => return true,
        };
        let help = Command::new(baseline).args(command).arg("--help").output();
        help.is_ok_and(|help| help.status.success())
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        write!(f, "{} ({})", value.get_name(), value.get_help().ok_or(fmt::Error)?)
    }
}

/// One pass over the cases. Each reference is measured once, when a case first needs it.
pub struct Round<'a> {
    options: &'a Options,
    relay: Option<Measurement>,
    /// Hookgate with one endpoint and an empty store, and the bytes that the run left on disk.
    plain: Option<(Measurement, u64)>,
    undisturbed: Option<Latency>,
}

impl<'a> Round<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, relay: None, plain: None, undisturbed: None }
    }

    pub async fn run(&mut self, case: Case) -> Result<Vec<Figure>> {
        match case {
            Case::Throughput => self.throughput().await,
            Case::Tenants => self.tenants().await,
            Case::Inbound => self.inbound().await,
            Case::Forwarding => self.forwarding().await,
            Case::Idempotency => self.variant(Shape::Idempotent, Some(Target::AtLeast(80.0))).await,
            Case::SvixApi => self.variant(Shape::Svix, Some(Target::AtLeast(80.0))).await,
            Case::Batches => self.variant(Shape::Batch(100), None).await,
            Case::Https => self.same_job(true, 1).await,
            Case::FanOut => self.same_job(false, 10).await,
            Case::Transform => self.transform().await,
            Case::Polling => self.polling().await,
            Case::Tracing => self.tracing().await,
            Case::Disk => self.disk().await,
            Case::Latency => self.latency().await,
            Case::Isolation => self.isolation().await,
            Case::Bystander => self.bystander().await,
            Case::Flood => self.flood().await,
            Case::Import => self.import().await,
            Case::Apply => self.apply().await,
            Case::Erasure => self.erasure().await,
            Case::LargeStore => self.large_store().await,
            Case::Backlog => self.backlog().await,
            Case::Idle => self.idle().await,
            Case::Soak => self.soak().await,
            Case::Migration => self.migration().await,
            Case::Nodes => self.nodes().await,
        }
    }

    /// Most targets are set for the embedded store.
    fn on_sqlite(&self, target: Target) -> Option<Target> {
        self.options.database_url.is_none().then_some(target)
    }

    /// The share of the relay's rate that one endpoint should get, in percent.
    fn plain_target(&self) -> Target {
        self.on_sqlite(Target::AtLeast(60.0)).unwrap_or(Target::AtLeast(40.0))
    }
}
