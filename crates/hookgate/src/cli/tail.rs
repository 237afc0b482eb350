//! `hookgate tail`: a line each time that a delivery changes, or an event arrives.
//!
//! It reads the newest of the list again and again, and prints what differs from the last reading.
//! A delivery that is still pending when newer ones push it out of view is asked for by its id.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use anyhow::Result;
use clap::{Args, builder::RangedU64ValueParser};
use serde::Serialize;
use serde_json::json;

use super::{Client, client::Refusal, input::SourceId, output, record::Record};

const POLL_PAUSE: Duration = Duration::from_millis(500);
const IN_VIEW: usize = 200;
const MAX_STRAGGLERS: usize = 1000;
const STRAGGLERS_PER_POLL: usize = 5;

#[derive(Args, Serialize)]
pub struct Tail {
    /// Only deliveries to this endpoint
    #[arg(long = "endpoint", value_name = "ID", conflicts_with_all = ["events", "source_id"])]
    endpoint_id: Option<String>,
    /// Only this type
    #[arg(long, value_name = "TYPE")]
    event_type: Option<String>,
    /// Watch received events instead of deliveries
    #[arg(long)]
    #[serde(skip)]
    events: bool,
    /// Watch the events of this source
    #[arg(long = "source", value_name = "ID")]
    source_id: Option<SourceId>,
    /// How many earlier ones to start with, up to 200
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 10)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(..=IN_VIEW as u64))]
    #[serde(skip)]
    last: usize,
}

impl Tail {
    pub async fn run(self, client: &Client) -> Result<()> {
        let first = self.newest(client).await?;
        output::remark(format_args!("Watching {}. Ctrl-C stops.", self.route()));
        first.iter().take(self.last).rev().for_each(|item| self.print(client, item));
        let mut seen = by_id(first);
        let mut stragglers = VecDeque::new();
        loop {
            tokio::time::sleep(POLL_PAUSE).await;
            let newest =
                client.outlasting_outages(async |client| self.newest(client).await).await?;
            let is_known = |item: &Record| seen.contains_key(&item.text("id"));
            if newest.len() == IN_VIEW && !newest.iter().any(is_known) {
                output::remark("Too many to show: some were skipped.");
            }
            for item in newest.iter().rev() {
                self.print_if_changed(client, seen.remove(&item.text("id")).as_ref(), item);
            }
            let out_of_view = std::mem::replace(&mut seen, by_id(newest)).into_values();
            let room = MAX_STRAGGLERS - stragglers.len();
            stragglers.extend(out_of_view.filter(is_pending).take(room));
            self.ask_after(client, &mut stragglers).await?;
        }
    }

    fn watches_events(&self) -> bool {
        self.events || self.source_id.is_some()
    }

    fn route(&self) -> &'static str {
        if self.watches_events() { "events" } else { "deliveries" }
    }

    async fn newest(&self, client: &Client) -> Result<Vec<Record>> {
        let view = json!({ "order": "desc", "limit": IN_VIEW });
        Ok(client.get(self.route()).query(self).query(view).page().await?.items)
    }

    async fn ask_after(&self, client: &Client, stragglers: &mut VecDeque<Record>) -> Result<()> {
        let turn: Vec<_> = stragglers.drain(..stragglers.len().min(STRAGGLERS_PER_POLL)).collect();
        for before in turn {
            let get = async |client: &Client| {
                client.get("deliveries").at(before.text("id")).record().await
            };
            match client.outlasting_outages(get).await {
                Ok(now) => {
                    self.print_if_changed(client, Some(&before), &now);
                    stragglers.extend(Some(now).filter(is_pending));
                }
                Err(error) if Refusal::is_not_found(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn print_if_changed(&self, client: &Client, before: Option<&Record>, now: &Record) {
        let state = |item: &Record| [item.text("status"), item.text("attempt_count")];
        if before.map(state) != Some(state(now)) {
            self.print(client, now);
        }
    }

    fn print(&self, client: &Client, item: &Record) {
        let [id, kind] = ["id", "event_type"].map(|field| item.text(field));
        let line = if self.watches_events() {
            let [at, source, theirs] =
                ["received_at", "source_id", "event_id"].map(|field| item.text(field));
            format!("{at}  event {id}  source {source}  {kind}  {theirs}")
        } else {
            let at: String = item.get("last_attempt_at").unwrap_or_else(|| item.text("created_at"));
            let [status, endpoint, error] =
                ["status", "endpoint_id", "last_error"].map(|field| item.text(field));
            let outcome = match item.text("attempt_count").as_str() {
                "0" => String::new(),
                n if error.is_empty() => format!("attempt {n}: {}", item.text("last_http_status")),
                n => format!("attempt {n}: {error}"),
            };
            format!("{at}  {id}  {status:9}  {kind} -> {endpoint}  {outcome}")
        };
        client.output.line(item, line.trim_end());
    }
}

fn by_id(items: Vec<Record>) -> HashMap<String, Record> {
    items.into_iter().map(|item| (item.text("id"), item)).collect()
}

fn is_pending(item: &Record) -> bool {
    item.text("status") == "pending"
}
