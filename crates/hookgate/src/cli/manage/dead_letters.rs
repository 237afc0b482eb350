use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{Client, Column, Extent, Period, input, output, tasks};
use crate::cli::import;

const ROUTE: &str = "dead-letters";
const FILTERS: [&str; 4] = ["endpoint_id", "replayed", "since", "until"];

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("ENDPOINT", "endpoint_id"),
    ("TYPE", "event_type"),
    ("FAILED", "failed_at"),
    ("REPLAYED", "replayed"),
    ("ERROR", "last_error"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List dead letters
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a dead letter, with its payload
    Get { id: String },
    /// Send one again, or all that match and have not been replayed
    #[command(group = required_choice().arg("id"))]
    Replay {
        #[arg(conflicts_with_all = FILTERS)]
        id: Option<String>,
        /// All that have not been replayed
        #[arg(long, conflicts_with = "id")]
        all: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Print those that match as JSON Lines
    Export(Filter),
    /// Read what `export` wrote; it sends nothing
    Import(import::DeadLetters),
    /// Remove those that match, for good
    #[command(group = required_choice())]
    Clear {
        /// All of them
        #[arg(long, conflicts_with_all = FILTERS)]
        all: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        filter: Filter,
    },
}

/// A forgotten argument must not mean "all of them".
fn required_choice() -> ArgGroup {
    ArgGroup::new("choice").args(FILTERS).arg("all").multiple(true).required(true)
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those of this endpoint
    #[arg(long = "endpoint", value_name = "ID")]
    endpoint_id: Option<String>,
    /// Only those that were replayed, or only the others
    #[arg(long, value_name = "BOOL")]
    replayed: Option<bool>,
    #[command(flatten)]
    #[serde(flatten)]
    period: Period,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        let count = |count| output::counted(count, "dead letter", "dead letters");
        match self {
            Self::List { filter, extent } => {
                extent.print(client, client.get(ROUTE).query(filter), COLUMNS).await
            }
            Self::Get { id } => client.get(ROUTE).at(id).show().await,
            Self::Replay { id: Some(id), .. } => {
                client
                    .post(ROUTE)
                    .at(&id)
                    .at("replay")
                    .confirm(|_| format!("Replaying {id}."))
                    .await
            }
            Self::Replay { filter, .. } => {
                let call = client.post(ROUTE).at("replay").fields(filter);
                tasks::confirm_count(client, call, "queued", |it| {
                    format!("Replaying {}.", count(it))
                })
                .await
            }
            Self::Export(filter) => {
                let mut lines =
                    client.get(ROUTE).at("export").query(filter).open().await?.into_body();
                while let Some(piece) = lines.next().await? {
                    output::raw(&piece);
                }
                Ok(())
            }
            Self::Import(import) => import.run(client).await,
            Self::Clear { all, yes, filter } => {
                input::confirm(yes, "removes dead letters for good")?;
                let call =
                    client.delete(ROUTE).query(filter).query(json!({ "all": all.then_some(true) }));
                tasks::confirm_count(client, call, "removed", |it| {
                    format!("Removed {}.", count(it))
                })
                .await
            }
        }
    }
}
