//! Erasing one person from a large store.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Round, bystander::Bystander};
use crate::gateway::Gateway;
use crate::load::{Load, Stamp, tenant_name};
use crate::receiver::{Manner, Receiver};
use crate::report::Figure;

const MESSAGES: u64 = 2_000_000;
/// The fill waits for its deliveries this many times, so that the queue stays short.
const INSTALMENTS: u64 = 20;

impl Round<'_> {
    pub(super) async fn erasure(&self) -> Result<Vec<Figure>> {
        let (receiver, bystanders) =
            (Receiver::start(Manner::default())?, Receiver::start(Manner::default())?);
        let mut gateway = Gateway::start(self.options, &[]).await?;
        gateway.add_endpoint(json!({ "url": bystanders.url(0) })).await?;
        gateway.add_tenants(1, 1, &receiver.url(0)).await?;
        let (subject, each) =
            (gateway.subject().await?, self.options.count(MESSAGES / INSTALMENTS));
        for instalment in 0..INSTALMENTS {
            let load = Load { first: instalment * each, tenants: Some(1), ..Load::bulk(each) };
            load.deliver(&subject, &receiver).await?;
        }

        // The load's orders repeat, so the first one's customer is all through the store.
        let data = |number| Stamp::now(number).to_string();
        let first: Value = serde_json::from_str(&data(0))?;
        let email = first["customer"]["email"].as_str().context("an order has no email")?;
        let expected =
            (0..INSTALMENTS * each).filter(|it| data(*it).contains(email)).count() as u64;

        let (mut bystander, started) = (Bystander::default(), Instant::now());
        let id = start(&gateway, json!({ "containing": email })).await?;
        let at_the_kill = bystander.beside(&gateway, follow(&gateway, &id, expected / 2)).await?;
        // Dropping a node kills it.
        gateway.nodes.clear();
        gateway.add_node().await?;
        let erased = bystander.beside(&gateway, follow(&gateway, &id, u64::MAX)).await?;
        let took = started.elapsed().as_secs_f64();

        ensure!(erased == expected, "{erased} messages were erased, not {expected}");
        let count = start(&gateway, json!({ "containing": email, "dry_run": true })).await?;
        let left = follow(&gateway, &count, u64::MAX).await?;
        ensure!(left == 0, "{left} messages still mention the person");

        let note =
            format!("{erased} of {} messages; killed after {at_the_kill}", INSTALMENTS * each);
        let mut figures = vec![Figure::new("erasure, with the restart", took, "s").note(note)];
        figures.extend(bystander.figures("bystander"));
        Ok(figures)
    }
}

/// Returns the task's id.
async fn start(gateway: &Gateway<'_>, request: Value) -> Result<String> {
    let task = gateway.admin().await?.post(&tenant_name(0), "/erasures", request).await?;
    Ok(task["id"].as_str().context("no id in the reply")?.into())
}

/// Waits until the task has ended, or has done `enough`. Returns how much it has done.
async fn follow(gateway: &Gateway<'_>, id: &str, enough: u64) -> Result<u64> {
    let (mut admin, path) = (gateway.admin().await?, format!("/tasks/{id}"));
    loop {
        let task: Value = serde_json::from_slice(&admin.get(&tenant_name(0), &path).await?)?;
        ensure!(task["status"] != "failed", "the task failed: {}", task["error"]);
        let done = task["done"].as_u64().context("the task has no count")?;
        if task["status"] == "finished" || done >= enough {
            return Ok(done);
        }
        sleep(Duration::from_millis(50)).await;
    }
}
