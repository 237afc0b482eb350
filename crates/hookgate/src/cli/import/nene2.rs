//! `hookgate import nene2`: sources and their events, from the old gateway's database.
//!
//! The old gateway may still be running. So the file is only read, and in short transactions.

use std::{borrow::Cow, collections::HashSet, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use clap::Args;
use hookgate_gateway::HIGHEST_CHOSEN_ID;
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, Row, types::ValueRef};
use serde::Serialize;
use serde_json::json;

use super::{
    times::Times,
    upload::{Item, Kind, Mode, Sink, Upload},
};
use crate::cli::Client;

const SOURCES: &str = "SELECT id, name, secret, active, created_at FROM sources ORDER BY id";
const EVENTS: &str = "SELECT id, source_id, event_id, event_type, payload, received_at
    FROM webhook_events WHERE id BETWEEN ?1 AND ?2 ORDER BY id LIMIT 1000";
const KEYS: &str = "SELECT id, source_id, event_id FROM webhook_events WHERE id BETWEEN ?1 AND ?2 ORDER BY id LIMIT 1000";
const BYTES_READ_AT_ONCE: usize = 1 << 20;
/// For the events that the old gateway stores until the cut-over. They can then keep their ids
/// too, and every live event comes after them.
const SPARE_IDS: i64 = 1_000_000;

#[derive(Args)]
pub struct Nene2 {
    /// A SQLite database with the tables sources and webhook_events
    file: PathBuf,
    /// Bring only what makes a sender's old event a duplicate, and no payloads
    #[arg(long)]
    keys_only: bool,
    #[command(flatten)]
    times: Times,
    #[command(flatten)]
    mode: Mode,
}

#[derive(Default, Serialize)]
struct Event<'a> {
    id: i64,
    source_id: i64,
    event_id: Cow<'a, str>,
    event_type: Option<Cow<'a, str>>,
    received_at: Option<Timestamp>,
    payload: Option<Cow<'a, str>>,
    payload_base64: Option<String>,
}

/// The ids of the events that are there at the start.
struct Ids {
    first: i64,
    last: i64,
    last_kept: Option<i64>,
}

impl Nene2 {
    pub async fn run(self, client: &Client) -> Result<()> {
        let not_usable = || format!("cannot read {} as a NENE2 database", self.file.display());
        let (database, ids, sources) = self.open().with_context(not_usable)?;
        // This fails at once for a wrong address, which the batches would take for an outage.
        client.get("whoami").bytes().await?;

        let mut upload = Upload::new(client.clone(), self.mode);
        let read = |sink: &mut Sink| sources.into_iter().try_for_each(|source| sink.push(source));
        upload.send(Kind::Sources, read).await?;
        let sources: HashSet<i64> = upload.taken.iter().filter_map(|id| id.parse().ok()).collect();
        if let Some(last) = ids.last_kept.filter(|_| !self.mode.dry_run && !sources.is_empty()) {
            let last = (last + SPARE_IDS).min(HIGHEST_CHOSEN_ID);
            let reservation = json!({ "source_ids": sources, "last": last });
            client.post("imports").at("event-ids").fields(reservation).bytes().await?;
        }
        upload
            .send(Kind::Events, move |sink| self.read_events(&database, ids, &sources, sink))
            .await?;
        upload.finish()
    }

    /// The ids are read before the sources, so that every event's source is among those.
    fn open(&self) -> Result<(Connection, Ids, Vec<Item>)> {
        ensure!(self.file.is_file(), "there is no such file");
        let database = Connection::open_with_flags(&self.file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        database.busy_timeout(Duration::from_secs(30))?;
        database.prepare(self.events_query())?;
        let ids = "SELECT coalesce((SELECT min(id) FROM webhook_events), 1),
                       coalesce((SELECT max(id) FROM webhook_events), 0),
                       (SELECT max(id) FROM webhook_events WHERE id BETWEEN 1 AND ?1)";
        let ids = database.query_row(ids, [HIGHEST_CHOSEN_ID], |row| {
            Ok(Ids { first: row.get(0)?, last: row.get(1)?, last_kept: row.get(2)? })
        })?;
        let item = |row: &Row| {
            let id: i64 = row.get(0)?;
            Ok(Item {
                name: format!("source {id}"),
                key: id.to_string(),
                json: self.source(id, row),
            })
        };
        let sources = database.prepare(SOURCES)?.query_map([], item)?.collect::<Result<_, _>>()?;
        Ok((database, ids, sources))
    }

    fn events_query(&self) -> &'static str {
        if self.keys_only { KEYS } else { EVENTS }
    }

    fn source(&self, id: i64, row: &Row) -> Result<String> {
        let active = match required(row, "active")?.trim().to_lowercase().as_str() {
            "1" | "true" => true,
            // PHP writes false as empty text.
            "0" | "false" | "" => false,
            _ => bail!("active is neither 1 nor 0"),
        };
        let created_at = text(row, "created_at")?.filter(|text| !text.trim().is_empty());
        let created_at = created_at.map(|text| self.times.read(&text)).transpose();
        let source = json!({
            "id": id,
            "name": required(row, "name")?,
            "secret": required(row, "secret")?,
            "active": active,
            "created_at": created_at.context("created_at")?,
        });
        Ok(source.to_string())
    }

    fn read_events(
        &self,
        database: &Connection,
        ids: Ids,
        sources: &HashSet<i64>,
        sink: &mut Sink,
    ) -> Result<()> {
        sink.bar.set_length(ids.last.abs_diff(ids.first));
        let (mut statement, mut next) = (database.prepare(self.events_query())?, Some(ids.first));
        while let Some(first) = next.take() {
            let (mut rows, mut items) = (statement.query([first, ids.last])?, Vec::new());
            let mut bytes = 0;
            while bytes < BYTES_READ_AT_ONCE
                && let Some(row) = rows.next().context("cannot read webhook_events")?
            {
                let id: i64 = row.get(0)?;
                let json = self.event(id, row, sources);
                bytes += json.as_ref().map_or(0, String::len);
                items.push(Item { name: format!("event {id}"), key: String::new(), json });
                next = id.checked_add(1);
            }
            // This ends the transaction, so that the old gateway never waits for the new one.
            drop(rows);
            sink.bar.set_position(first.abs_diff(ids.first));
            items.into_iter().try_for_each(|item| sink.push(item))?;
        }
        Ok(())
    }

    fn event(&self, id: i64, row: &Row, sources: &HashSet<i64>) -> Result<String> {
        let source = required(row, "source_id")?;
        // The gateway may have another source with that id, which must not get the event.
        let source_id = source.trim().parse().ok().filter(|id| sources.contains(id));
        let source_id = source_id.with_context(|| format!("source {source} was not imported"))?;
        let mut event =
            Event { id, source_id, event_id: required(row, "event_id")?, ..Event::default() };
        if !self.keys_only {
            event.event_type = text(row, "event_type")?;
            let received_at = self.times.read(&required(row, "received_at")?);
            event.received_at = Some(received_at.context("received_at")?);
            match row.get_ref("payload")?.as_bytes() {
                Ok(bytes) if str::from_utf8(bytes).is_err() => {
                    event.payload_base64 = Some(BASE64_STANDARD.encode(bytes));
                }
                _ => event.payload = Some(required(row, "payload")?),
            }
        }
        Ok(serde_json::to_string(&event)?)
    }
}

/// SQLite lets any column hold any type.
fn text<'r>(row: &'r Row, column: &str) -> Result<Option<Cow<'r, str>>> {
    Ok(match row.get_ref(column)? {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(number.to_string().into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(
            str::from_utf8(bytes).ok().with_context(|| format!("{column} is not UTF-8"))?.into(),
        ),
    })
}

fn required<'r>(row: &'r Row, column: &str) -> Result<Cow<'r, str>> {
    text(row, column)?.with_context(|| format!("{column} is NULL"))
}
