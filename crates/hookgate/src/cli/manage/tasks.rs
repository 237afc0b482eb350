//! Listing tasks, and following the one that a long command has started.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use http::HeaderValue;
use indicatif::HumanCount;
use serde::Serialize;
use serde_json::json;

use super::{Call, Client, Column, Extent, Period, output};
use crate::cli::record::Record;

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("KIND", "kind"),
    ("STATUS", "status"),
    ("DONE", "done"),
    ("CREATED", "created_at"),
    ("ERROR", "error"),
];

/// Most tasks end at once, so the pauses between looks start short.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Subcommand)]
pub enum Action {
    /// List tasks
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a task
    #[command(alias = "get")]
    Show {
        id: String,
        /// Show its progress until it ends, and fail if it fails
        #[arg(long)]
        wait: bool,
    },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those that are running, finished or failed
    #[arg(long)]
    status: Option<String>,
    /// Only those of this kind, such as backfill
    #[arg(long)]
    kind: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    period: Period,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { filter, extent } => {
                extent.print(client, client.get("tasks").query(filter), COLUMNS).await
            }
            Self::Show { id, wait } => {
                let mut task = client.get("tasks").at(id).record().await?;
                if wait {
                    task = follow(client, task, "done").await?;
                }
                client.output.record(&task);
                Ok(())
            }
        }
    }
}

pub enum Outcome {
    Finished(Record),
    /// The call started no task, and this is its own reply.
    Replied(Record),
}

/// Makes a call that may start a task, and shows the progress of that. `unit` says what it counts.
pub async fn run_to_end(client: &Client, call: Call<'_>, unit: &str) -> Result<Outcome> {
    let reply =
        call.header("prefer", Some(HeaderValue::from_static("respond-async"))).open().await?;
    let is_task = reply.headers().contains_key("preference-applied");
    let reply = serde_json::from_slice(&reply.into_body().all().await?).unwrap_or_default();
    Ok(if is_task {
        Outcome::Finished(follow(client, reply, unit).await?)
    } else {
        Outcome::Replied(reply)
    })
}

/// For a call whose reply is a count. `sentence` says what was done to so many.
pub async fn confirm_count(
    client: &Client,
    call: Call<'_>,
    unit: &str,
    sentence: impl FnOnce(u64) -> String,
) -> Result<()> {
    let count = match run_to_end(client, call, unit).await? {
        Outcome::Finished(task) => task.get("done"),
        Outcome::Replied(reply) => reply.get("count"),
    };
    client.output.line(&json!({ "count": count }), sentence(count.unwrap_or_default()));
    Ok(())
}

/// For a call whose reply is empty.
pub async fn confirm(client: &Client, call: Call<'_>, unit: &str, sentence: String) -> Result<()> {
    run_to_end(client, call, unit).await?;
    client.output.line(&Record::default(), sentence);
    Ok(())
}

/// The task outlives a restart of the gateway, so this does too.
pub async fn follow(client: &Client, mut task: Record, unit: &str) -> Result<Record> {
    let (id, bar, mut pause) = (task.text("id"), output::progress_bar(None), FIRST_PAUSE);
    while task.text("status") == "running" {
        let done = HumanCount(task.get("done").unwrap_or_default());
        bar.set_message(output::printable(&format!("{done} {unit} so far, in {id}")));
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
        task = client
            .outlasting_outages(async |client| client.get("tasks").at(&id).record().await)
            .await?;
    }
    if task.text("status") == "failed" {
        bail!("{} ({id} failed with {} {unit})", task.text("error"), task.text("done"));
    }
    Ok(task)
}
