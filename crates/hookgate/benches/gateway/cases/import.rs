//! `hookgate import nene2` on a large database.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tempfile::TempDir;
use tokio::time::sleep;

use super::{Round, genuine::Waits};
use crate::gateway::Gateway;
use crate::load::{EVENT_TYPE, SOURCE_SECRET, Stamp};
use crate::process::peak_resident_mib;
use crate::report::{Figure, Target};

const EVENTS: u64 = 1_000_000;
const SOURCES: u64 = 10;
/// The live source, of another tenant. Its events take ids, so they start once those are reserved.
const LIVE_SOURCE: u64 = 100;

#[derive(Deserialize)]
struct EventPage<'a> {
    #[serde(borrow)]
    events: Vec<&'a RawValue>,
    next_cursor: Option<String>,
}

impl Round<'_> {
    pub(super) async fn import(&self) -> Result<Vec<Figure>> {
        let (folder, events) =
            (TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?, self.options.count(EVENTS));
        let file = folder.path().join("old.db");
        make_database(&file, events)?;

        let gateway = Gateway::start(self.options, &[]).await?;
        let mut admin = gateway.admin().await?;
        admin.post("default", "/tenants", json!({ "id": "live" })).await?;
        let source = json!({ "id": LIVE_SOURCE, "name": "live", "secret": SOURCE_SECRET });
        admin.post("live", "/sources", source).await?;
        let reservation = json!({ "source_ids": Vec::from_iter(1..=SOURCES), "last": events });
        admin.post("default", "/imports/event-ids", reservation).await?;

        let (started, import) = (Instant::now(), self.run_import(&gateway, &file, Duration::MAX));
        let (waits, command_mib) =
            Waits::beside(gateway.nodes[0].address, LIVE_SOURCE, import).await?;
        let (took, server_mib) = (started.elapsed(), gateway.nodes[0].peak_resident_mib()?);
        let whole = digest_of_events(&gateway, events).await?;
        drop(gateway);

        let gateway = Gateway::start(self.options, &[]).await?;
        self.run_import(&gateway, &file, took / 2).await?;
        self.run_import(&gateway, &file, Duration::MAX).await?;
        let is_same = digest_of_events(&gateway, events).await? == whole;
        ensure!(is_same, "the import that was killed has ended differently");
        Ok(vec![
            Figure::new("import", took.as_secs_f64(), "s").target(Target::AtMost(120.0)),
            Figure::new("peak of the command", command_mib, "MiB").target(Target::AtMost(128.0)),
            Figure::new("peak of the server", server_mib, "MiB").target(Target::AtMost(128.0)),
            waits.figure("live events"),
        ])
    }

    /// Returns the command's peak memory.
    async fn run_import(
        &self,
        gateway: &Gateway<'_>,
        file: &Path,
        kill_after: Duration,
    ) -> Result<f64> {
        let mut command = gateway.client_command();
        let mut child =
            command.args(["import", "nene2"]).arg(file).stdout(Stdio::null()).spawn()?;
        let (started, mut peak) = (Instant::now(), 0.0);
        while child.try_wait()?.is_none() {
            peak = peak_resident_mib(&child).unwrap_or(peak);
            if started.elapsed() > kill_after {
                child.kill()?;
                return Ok(child.wait().map(|_| peak)?);
            }
            sleep(Duration::from_millis(50)).await;
        }
        ensure!(child.wait()?.success(), "the import failed");
        Ok(peak)
    }
}

/// The events have random ids and 1 KiB of data each.
fn make_database(file: &Path, events: u64) -> Result<()> {
    let database = rusqlite::Connection::open(file)?;
    database.execute_batch(
        "BEGIN;
         CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT, secret TEXT, active INTEGER, created_at TEXT);
         CREATE TABLE webhook_events (id INTEGER PRIMARY KEY, source_id INTEGER, event_id TEXT, event_type TEXT, payload TEXT, received_at TEXT)",
    )?;
    for id in 1..=SOURCES as i64 {
        database
            .execute("INSERT INTO sources VALUES (?1, 'shop', 'secret', 1, '2024-01-01')", [id])?;
    }
    let sql = "INSERT INTO webhook_events VALUES (?1, ?2, ?3, ?4, ?5, datetime(1704067200 + ?1 * 30, 'unixepoch'))";
    let mut insert = database.prepare(sql)?;
    for id in 1..=events {
        let (name, data) = (format!("{:032x}", fastrand::u128(..)), Stamp::now(id));
        let body = format!(r#"{{"event_id":"{name}","event_type":"{EVENT_TYPE}","data":{data}}}"#);
        insert.execute((id as i64, (id % SOURCES + 1) as i64, name, EVENT_TYPE, body))?;
    }
    Ok(database.execute_batch("COMMIT")?)
}

/// Of all that the API shows of the imported events.
async fn digest_of_events(gateway: &Gateway<'_>, expected: u64) -> Result<u64> {
    let (mut admin, mut digest) = (gateway.admin().await?, DefaultHasher::new());
    let (mut cursor, mut count) = (Some(String::new()), 0);
    while let Some(after) = cursor {
        let reply = admin.get("default", &format!("/events?limit=1000&cursor={after}")).await?;
        let page: EventPage = serde_json::from_slice(&reply)?;
        page.events.iter().for_each(|event| digest.write(event.get().as_bytes()));
        (cursor, count) = (page.next_cursor, count + page.events.len() as u64);
    }
    ensure!(count == expected, "{count} events were imported, not {expected}");
    Ok(digest.finish())
}
