//! What the server costs while it has nothing that it can do.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Round;
use crate::gateway::Gateway;
use crate::load::Load;
use crate::process::CpuClock;
use crate::receiver::loopback_socket;
use crate::report::{Figure, Target};

const WAITING: u64 = 1_000_000;
const ENDPOINTS: u64 = 100_000;
/// A tenant may have no more than 1,000 active endpoints.
const IDLE_TENANTS: u64 = 100;
const SECONDS_TO_SETTLE: u64 = 10;
const SECONDS_AT_REST: u64 = 60;

impl Round<'_> {
    pub(super) async fn backlog(&self) -> Result<Vec<Figure>> {
        let down = loopback_socket()?;
        let url = format!("http://{}/", down.local_addr()?);
        let mut gateway = Gateway::start(self.options, &[]).await?;
        gateway.add_endpoint(json!({ "url": url, "retry": "patient" })).await?;
        let waiting = self.options.count(WAITING);
        let filled = Load::bulk(waiting).publish(&gateway.subject().await?).await?;
        let before = self.resident("resident", &gateway).await?;

        // A kill, which leaves more to recover than a clean stop does.
        gateway.nodes.clear();
        let started = Instant::now();
        gateway.add_node().await?;
        let ready = Figure::new("ready after kill -9", started.elapsed().as_secs_f64(), "s");
        let after = self.resident("resident after the restart", &gateway).await?;

        let overview = gateway.admin().await?.get("default", "/overview").await?;
        let pending = &serde_json::from_slice::<Value>(&overview)?["backlog"]["pending"];
        ensure!(*pending == waiting, "{pending} deliveries are waiting, not {waiting}");
        Ok(vec![
            filled.figure("queued, in batches"),
            before,
            ready.target(Target::AtMost(2.0)),
            after,
        ])
    }

    pub(super) async fn idle(&self) -> Result<Vec<Figure>> {
        let unused = loopback_socket()?;
        let url = format!("http://{}/", unused.local_addr()?);
        let gateway = Gateway::start(self.options, &[]).await?;
        gateway
            .add_tenants(IDLE_TENANTS, self.options.count(ENDPOINTS / IDLE_TENANTS), &url)
            .await?;
        let resident = self.resident("resident", &gateway).await?.target(None);

        let (clock, rest) = (CpuClock::start(), self.options.seconds(SECONDS_AT_REST));
        sleep(rest).await;
        let busy = clock.of_process(gateway.nodes[0].pid());
        let share = Figure::percent("share of a core", busy.as_secs_f64(), rest.as_secs_f64());
        Ok(vec![share.target(Target::AtMost(1.0)), resident])
    }

    async fn resident(&self, label: &str, gateway: &Gateway<'_>) -> Result<Figure> {
        sleep(self.options.seconds(SECONDS_TO_SETTLE)).await;
        let resident = gateway.nodes[0].resident_mib()?;
        Ok(Figure::new(label, resident, "MiB").target(Target::AtMost(128.0)))
    }
}
