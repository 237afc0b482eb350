//! Whether nodes share the sending.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Round;
use crate::gateway::Gateway;
use crate::load::{Load, Measurement};
use crate::receiver::{Manner, Receiver};
use crate::report::{Figure, Target};

/// More for each node than it has slots. With fewer, it keeps a quarter of them free for newcomers,
/// which one node with three times the endpoints would not.
const SLOW_ENDPOINTS: u64 = 120;
const SLOW_REPLY: Duration = Duration::from_millis(100);
const SLOW_MESSAGES: u64 = 12_000;

impl Round<'_> {
    pub(super) async fn nodes(&self) -> Result<Vec<Figure>> {
        ensure!(self.options.database_url.is_some(), "several nodes need --database-url");
        let (one, three) = (self.with_slow_receivers(1).await?, self.with_slow_receivers(3).await?);
        let ratio = Figure::new("ratio", three.rate() / one.rate(), "times");
        Ok(vec![
            one.figure("one node"),
            three.figure("three nodes"),
            ratio.target(Target::AtLeast(2.5)),
        ])
    }

    /// Each node has few slots and each attempt is slow, so that the cores are not the limit.
    async fn with_slow_receivers(&self, nodes: usize) -> Result<Measurement> {
        let receiver = Receiver::start(Manner { delay: SLOW_REPLY, ..Manner::default() })?;
        let mut gateway = Gateway::start(self.options, &["--max-in-flight=32"]).await?;
        while gateway.nodes.len() < nodes {
            gateway.add_node().await?;
        }
        gateway.add_tenants(SLOW_ENDPOINTS, 1, &receiver.url(0)).await?;
        let messages = self.options.count(SLOW_MESSAGES);
        let load = Load { tenants: Some(SLOW_ENDPOINTS), ..Load::new(messages) };
        load.deliver(&gateway.subject().await?, &receiver).await
    }
}
