//! What an upgrade costs, and whether it keeps everything.
//!
//! The baseline fills a store, and the server under test opens two copies of it. The first start
//! is left alone and timed. The second is killed after half of that time, and started again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tokio::time::{Instant, sleep, timeout};

use super::Round;
use crate::client::Connection;
use crate::gateway::Gateway;
use crate::load::{Load, Shape};
use crate::options::Options;
use crate::receiver::{Manner, Receiver};
use crate::report::{Figure, Target};

const MESSAGES: u64 = 2_000_000;
/// Of each: messages of 9 kB, messages whose delivery is pending, and inbound events.
const OTHERS: u64 = 20_000;
/// The fill waits for its deliveries this many times, so that the queue stays short.
const INSTALMENTS: u64 = 20;
const LISTS: [&str; 3] = ["messages", "deliveries", "events"];
const LOOK_EVERY: Duration = Duration::from_millis(100);

impl Round<'_> {
    pub(super) async fn migration(&self) -> Result<Vec<Figure>> {
        let baseline = self.options.of_baseline().context("give --baseline, to fill the store")?;
        let mut old = filled(&baseline).await?;
        let before = read_everything(&old).await?;
        old.nodes.remove(0).stop().await?;
        let mut figures =
            vec![Figure::new("the store before", mib(old.bytes_on_disk().await?), "MiB")];

        let mut whole = old.copy_for(self.options).await?;
        let (took, extra_disk) = self.start_and_watch(&mut whole).await?;
        figures.extend([
            Figure::new("ready after", took.as_secs_f64(), "s"),
            Figure::new("peak extra disk", mib(extra_disk), "MiB"),
            Figure::new("peak memory", whole.nodes[0].peak_resident_mib()?, "MiB"),
            differences("lists that differ", &before, &read_everything(&whole).await?),
        ]);
        whole.nodes.remove(0).stop().await?;
        figures.push(Figure::new("the store after", mib(whole.bytes_on_disk().await?), "MiB"));
        drop(whole);

        let mut killed = old.copy_for(self.options).await?;
        let mut node = killed.spawn_node()?;
        let note = match timeout(took / 2, node.wait_until_ready(took)).await {
            Ok(ready) => ready.map(|()| "it was ready before the kill, so this shows nothing")?,
            Err(_) => "",
        };
        drop(node);
        let (took, _) = self.start_and_watch(&mut killed).await?;
        figures.extend([
            Figure::new("killed halfway: ready after", took.as_secs_f64(), "s").note(note.into()),
            differences(
                "killed halfway: lists that differ",
                &before,
                &read_everything(&killed).await?,
            ),
        ]);
        Ok(figures)
    }

    /// Returns the time until the node is ready, and the most by which the disk in use grew.
    async fn start_and_watch(&self, gateway: &mut Gateway<'_>) -> Result<(Duration, u64)> {
        let stored = gateway.bytes_on_disk().await?;
        let (started, mut node) = (Instant::now(), gateway.spawn_node()?);
        let pid = node.pid();
        let at_first = stored + gateway.working_bytes(pid).await?;
        let mut peak = at_first;
        loop {
            let ready = timeout(LOOK_EVERY, node.wait_until_ready(self.options.time_limit())).await;
            let took = started.elapsed();
            peak = peak.max(gateway.bytes_on_disk().await? + gateway.working_bytes(pid).await?);
            if let Ok(ready) = ready {
                gateway.nodes.push(node);
                return ready.map(|()| (took, peak - at_first));
            }
        }
    }
}

/// Nothing is left that the server would send, so the lists stay as they are.
async fn filled(options: &Options) -> Result<Gateway<'_>> {
    let receiver = Receiver::start(Manner::default())?;
    let gateway = Gateway::start(options, &[]).await?;
    let subject = gateway.subject().await?;
    gateway.add_endpoint(json!({ "id": "hook", "url": receiver.url(0) })).await?;

    let (messages, others) =
        (options.count(MESSAGES / INSTALMENTS), Load::new(options.count(OTHERS)));
    for instalment in 0..INSTALMENTS {
        Load { first: instalment * messages, ..Load::bulk(messages) }
            .deliver(&subject, &receiver)
            .await?;
    }
    let large = Load { first: INSTALMENTS * messages, shape: Shape::Large, ..others };
    large.deliver(&subject, &receiver).await?;
    Load { shape: Shape::Inbound(gateway.add_source().await?), ..others }.publish(&subject).await?;

    let mut admin = gateway.admin().await?;
    while !page(&mut admin, "/deliveries?status=pending&limit=1").await?.items.is_empty() {
        sleep(LOOK_EVERY).await;
    }
    admin.patch("default", "/endpoints/hook", json!({ "paused": true })).await?;
    Load::bulk(others.messages).publish(&subject).await?;
    Ok(gateway)
}

#[derive(Deserialize)]
struct Page {
    #[serde(alias = "messages", alias = "deliveries", alias = "events")]
    items: Vec<Item>,
    next_cursor: Option<String>,
}

/// The fields that are compared. An item has only some of them, and a newer server may add others.
#[derive(Deserialize)]
struct Item {
    id: Box<RawValue>,
    data: Option<Box<RawValue>>,
    payload: Option<String>,
    message_id: Option<String>,
    status: Option<String>,
    created_at: Option<String>,
}

#[derive(PartialEq)]
struct Contents {
    count: usize,
    digest: u64,
}

async fn page(admin: &mut Connection, path: &str) -> Result<Page> {
    Ok(serde_json::from_slice(&admin.get("default", path).await?)?)
}

/// Through the API, which is the same whatever the schema.
async fn read_everything(gateway: &Gateway<'_>) -> Result<Vec<Contents>> {
    let (mut admin, mut lists) = (gateway.admin().await?, Vec::new());
    for list in LISTS {
        let (mut count, mut hasher, mut next) = (0, DefaultHasher::new(), Some(String::new()));
        while let Some(cursor) = next {
            let page = page(&mut admin, &format!("/{list}?limit=1000&cursor={cursor}")).await?;
            count += page.items.len();
            for Item { id, data, payload, message_id, status, created_at } in page.items {
                let data = data.as_deref().map(RawValue::get);
                (id.get(), data, payload, message_id, status, created_at).hash(&mut hasher);
            }
            next = page.next_cursor;
        }
        ensure!(count > 0, "there are no {list}");
        lists.push(Contents { count, digest: hasher.finish() });
    }
    Ok(lists)
}

fn differences(label: &str, before: &[Contents], after: &[Contents]) -> Figure {
    let pairs = || before.iter().zip(after);
    let notes = LISTS.iter().zip(pairs()).map(|(list, (before, after))| {
        let verdict = if before == after { "the same" } else { "CHANGED" };
        format!("{} of {} {list}, {verdict}", after.count, before.count)
    });
    Figure::new(label, pairs().filter(|(before, after)| before != after).count() as f64, "")
        .target(Target::AtMost(0.0))
        .note(Vec::from_iter(notes).join("; "))
}

fn mib(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
