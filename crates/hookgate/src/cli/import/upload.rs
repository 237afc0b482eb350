//! Sending an import's records in batches, and telling the user what became of them.

use std::{collections::HashSet, mem, time::Duration};

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use clap::Args;
use http::StatusCode;
use indicatif::{HumanCount, ProgressBar};
use serde::Deserialize;
use tokio::{sync::mpsc, time::timeout};

use super::tally::{self, Tally};
use crate::cli::{Client, client::Refusal, output};

const BATCH_BYTES: usize = 1 << 20;
/// A batch can be sent again safely, so a restart of the gateway is waited out.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Args, Clone, Copy)]
pub struct Mode {
    /// Say what would be imported and refused, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// A kind of record.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sources,
    Events,
    Endpoints,
    DeadLetters,
}

impl Kind {
    fn route(self) -> &'static str {
        match self {
            Self::Sources => "sources",
            Self::Events => "events",
            Self::Endpoints => "endpoints",
            Self::DeadLetters => "dead-letters",
        }
    }

    fn field(self) -> &'static str {
        if self == Self::DeadLetters { "dead_letters" } else { self.route() }
    }

    fn batch_size(self) -> usize {
        if self == Self::Events { 1000 } else { 100 }
    }
}

/// One record of a file.
pub struct Item {
    /// How a person finds it there.
    pub name: String,
    /// What stands for a source or an endpoint, or for the endpoint that a dead letter needs.
    pub key: String,
    /// As the API takes it, or why it could not be read.
    pub json: Result<String>,
}

/// Where a file's reader puts its records. It waits while the gateway is behind.
pub struct Sink {
    pub bar: ProgressBar,
    kind: Kind,
    batch: Vec<Item>,
    bytes: usize,
    batches: mpsc::Sender<Vec<Item>>,
}

impl Sink {
    pub fn push(&mut self, item: Item) -> Result<()> {
        let bytes = item.json.as_ref().map_or(0, String::len);
        if self.batch.len() == self.kind.batch_size() || self.bytes + bytes > BATCH_BYTES {
            self.flush()?;
        }
        self.bytes += bytes;
        self.batch.push(item);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        let sent = self.batches.blocking_send(mem::take(&mut self.batch));
        sent.map_err(|_| anyhow!("the import has stopped"))
    }
}

#[derive(Deserialize)]
struct Report {
    imported: u64,
    renumbered: u64,
    already_there: u64,
    refused: Vec<Refused>,
}

#[derive(Deserialize)]
struct Refused {
    index: usize,
    code: String,
    detail: String,
}

/// One run of an import.
pub struct Upload {
    client: Client,
    dry_run: bool,
    /// The keys of the sources and endpoints that are there now, or would be.
    pub taken: HashSet<String>,
    refused: u64,
}

impl Upload {
    pub fn new(client: Client, mode: Mode) -> Self {
        Self { client, dry_run: mode.dry_run, taken: HashSet::new(), refused: 0 }
    }

    /// Sends all that `read` finds. If it fails midway, what it found before is still sent.
    pub async fn send(
        &mut self,
        kind: Kind,
        read: impl FnOnce(&mut Sink) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (bar, (batches, mut ready)) = (output::progress_bar(Some(1)), mpsc::channel(1));
        let mut sink = Sink { bar: bar.clone(), kind, batch: Vec::new(), bytes: 0, batches };
        let reader = tokio::task::spawn_blocking(move || {
            let read = read(&mut sink);
            sink.flush().and(read)
        });
        let mut tally = Tally::new(kind.field(), self.dry_run);
        while let Some(batch) = ready.recv().await {
            self.send_batch(kind, batch, &mut tally, &bar).await?;
            bar.set_message(format!("{} {}", HumanCount(tally.all()), tally.noun()));
        }
        bar.finish_and_clear();
        self.refused += tally.refused;
        let read = reader.await?;
        if tally.all() > 0 {
            self.client.output.line(&tally, tally.sentence());
        } else if read.is_ok() {
            output::remark(format_args!("No {} were found.", tally.noun()));
        }
        read
    }

    /// Fails if any record was refused, so that the exit status says so.
    pub fn finish(self) -> Result<()> {
        tally::conclude(self.dry_run, self.refused)
    }

    async fn send_batch(
        &mut self,
        kind: Kind,
        batch: Vec<Item>,
        tally: &mut Tally,
        bar: &ProgressBar,
    ) -> Result<()> {
        let skip = |tally: &mut Tally, name: &str, reason: &str| {
            tally.refused += 1;
            bar.suspend(|| output::remark(format_args!("Skipped {name}: {reason}")));
        };
        let mut readable = Vec::new();
        for item in &batch {
            match &item.json {
                Ok(json) => readable.push((item, json.as_str())),
                Err(error) => skip(tally, &item.name, &format!("{error:#}")),
            }
        }
        let mut parts = Vec::from_iter(Some(&readable[..]).filter(|all| !all.is_empty()));
        while let Some(part) = parts.pop() {
            let Some(report) = self.post(kind, part.iter().map(|(_, json)| *json)).await? else {
                match part.split_at(part.len() / 2) {
                    ([], [(item, _)]) => skip(tally, &item.name, "it is over --max-publish-size"),
                    (first, second) => parts.extend([second, first]),
                }
                continue;
            };
            tally.imported += report.imported;
            tally.renumbered += report.renumbered;
            tally.already_there += report.already_there;
            let mut refused = report.refused.into_iter().peekable();
            for (index, (item, _)) in part.iter().enumerate() {
                match refused.next_if(|refused| refused.index == index) {
                    Some(refused) if self.would_have_endpoint(item, &refused) => {
                        tally.imported += 1
                    }
                    Some(refused) => skip(tally, &item.name, &refused.detail),
                    None if matches!(kind, Kind::Sources | Kind::Endpoints) => {
                        self.taken.insert(item.key.clone());
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// A dry run has not made the endpoints that the real one will have made by now.
    fn would_have_endpoint(&self, item: &Item, refused: &Refused) -> bool {
        self.dry_run && refused.code == "no_endpoint" && self.taken.contains(&item.key)
    }

    /// `None` if the request is too large for the gateway.
    async fn post(
        &self,
        kind: Kind,
        records: impl Iterator<Item = &str>,
    ) -> Result<Option<Report>> {
        let (field, records) = (kind.field(), Vec::from_iter(records).join(","));
        let body = Bytes::from(format!(r#"{{"dry_run":{},"{field}":[{records}]}}"#, self.dry_run));
        let post = async |client: &Client| {
            client.post("imports").at(kind.route()).body(body.clone()).bytes().await
        };
        let reply = timeout(OUTAGE_PATIENCE, self.client.outlasting_outages(post)).await;
        let is_too_large = |it: &Refusal| it.status == StatusCode::PAYLOAD_TOO_LARGE;
        match reply.ok().context("the gateway stayed away: run the import again to finish it")? {
            Err(error) if error.downcast_ref().is_some_and(is_too_large) => Ok(None),
            reply => Ok(Some(serde_json::from_slice(&reply?)?)),
        }
    }
}
