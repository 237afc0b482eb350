//! Runs the cases, and keeps the reference runs that they share.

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

use anyhow::Result;

use self::latency::Latency;
use crate::choices::Case;
use crate::load::{Measurement, Shape};
use crate::options::Options;
use crate::report::{Figure, Target};

/// How many messages a measurement of throughput takes, at full scale.
const MESSAGES: u64 = 200_000;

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
