//! `hookgate listen`: a source's events, passed on to a developer's machine.
//!
//! It pulls, so the laptop needs no tunnel and the gateway keeps no state for it. A source's events
//! commit in the order of their ids, so the id of the last one handled is all that it takes to go on
//! without a gap, whatever happened to the connection or the gateway in between.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use crate::http_client::NoReply;
use anyhow::{Context, Result};
use bytes::Bytes;
use clap::Args;
use http::{HeaderMap, Uri};
use serde_json::json;
use url::Url;

use super::{
    Client,
    client::Refusal,
    input::{self, SourceId},
    output,
    record::Record,
};
use crate::process::{self, signals};

const POLL_PAUSE: Duration = Duration::from_millis(500);
const PAGE: usize = 100;

#[derive(Args)]
pub struct Listen {
    /// The source's id
    source: SourceId,
    /// Where to post each event, such as http://localhost:3000/webhooks
    #[arg(long, value_name = "URL", value_parser = input::url)]
    to: Url,
    /// Start after this event; 0 is the oldest kept [default: after the newest]
    #[arg(long, value_name = "EVENT")]
    after: Option<u64>,
    /// How long to wait for the local reply
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    timeout_seconds: u64,
}

impl Listen {
    pub async fn run(self, client: &Client) -> Result<()> {
        self.after.into_iter().for_each(go_on_after);
        signals::exit_at_the_first()?;
        let name = client.get("sources").at(self.source).record().await?.text("name");
        let last = match self.after {
            Some(event) => event,
            None => {
                let newest = self.events(client, json!({ "order": "desc", "limit": 1 })).await?;
                newest.first().and_then(|event| event.get("id")).unwrap_or(0)
            }
        };
        go_on_after(last);
        output::remark(format_args!("Passing the events of {name} to {}. Ctrl-C stops.", self.to));
        self.follow(client, last).await
    }

    async fn events(&self, client: &Client, query: serde_json::Value) -> Result<Vec<Record>> {
        Ok(client.get("sources").at(self.source).at("events").query(query).page().await?.items)
    }

    async fn follow(&self, client: &Client, mut last: u64) -> Result<()> {
        loop {
            let query = json!({ "cursor": (last > 0).then_some(last), "limit": PAGE });
            let next = async |client: &Client| self.events(client, query.clone()).await;
            let events = client.outlasting_outages(next).await?;
            if events.is_empty() {
                tokio::time::sleep(POLL_PAUSE).await;
            }
            for event in events {
                let id: u64 = event.get("id").context("the gateway sent an event without an id")?;
                last = id;
                if event.get("imported") == Some(true) {
                    go_on_after(id);
                    continue;
                }
                let body =
                    async |client: &Client| client.get("events").at(id).at("body").bytes().await;
                match client.outlasting_outages(body).await {
                    Ok(body) => self.pass_on(client, id, &event, body).await?,
                    Err(error) if Refusal::is_not_found(&error) => {
                        go_on_after(id);
                        output::remark(format_args!("Event {id} is no longer kept."));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
    }

    /// Waits while the local server is down, as it is during a rebuild. Once a request has reached
    /// it the event counts as handled, so that one which crashes it cannot hold up the rest.
    async fn pass_on(&self, client: &Client, id: u64, event: &Record, body: Bytes) -> Result<()> {
        let http = client.http.with_patience(Duration::from_secs(self.timeout_seconds));
        let uri: Uri = self.to.as_str().parse()?;
        let headers: BTreeMap<String, String> = event.get("forwarded_headers").unwrap_or_default();
        let headers: HeaderMap = (headers.into_iter())
            .filter_map(|(name, value)| Some((name.try_into().ok()?, value.try_into().ok()?)))
            .collect();
        let mut was_down = false;
        let (reply, took) = loop {
            let start = Instant::now();
            match http.post(uri.clone(), headers.clone(), body.clone()).await {
                Err(down @ NoReply::Unreachable(..)) => {
                    if !std::mem::replace(&mut was_down, true) {
                        output::remark(format_args!("Waiting for the local server: {down}"));
                    }
                    tokio::time::sleep(POLL_PAUSE).await;
                }
                reply => break (reply, start.elapsed().as_millis() as u64),
            }
        };
        // Before the line is printed, since that ends the program if its output is closed.
        go_on_after(id);

        let (status, text) = match &reply {
            Ok(reply) => (Some(reply.status()), String::from_utf8_lossy(reply.body()).into()),
            Err(lost) => (None, lost.to_string()),
        };
        let text = output::shortened(text.trim());
        let kind = event.text("event_type");
        let object = json!({
            "id": id,
            "event_id": event.get::<String>("event_id"),
            "event_type": event.get::<String>("event_type"),
            "http_status": status.map(|status| status.as_u16()),
            "duration_ms": took,
            if reply.is_ok() { "response" } else { "error" }: text,
        });
        let status = status.map_or("failed".into(), |status| status.to_string());
        let line =
            format!("{}  event {id}  {kind} -> {status}  {took} ms  {text}", output::clock());
        client.output.line(&object, line.trim_end());
        Ok(())
    }
}

fn go_on_after(event: u64) {
    process::say_at_exit(Some(format!("To go on from here, pass --after {event}.")));
}
