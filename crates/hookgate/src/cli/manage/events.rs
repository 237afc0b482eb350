use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Client, Column, Extent, Period, SourceId, deliveries, output};
use crate::cli::record::Record;

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("SOURCE", "source_id"),
    ("TYPE", "event_type"),
    ("PROVIDER'S ID", "event_id"),
    ("RECEIVED", "received_at"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List received events
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show an event, and where it was forwarded
    Get { id: i64 },
    /// Print the exact bytes that the provider sent
    Body { id: i64 },
    /// Forward an event again
    Replay { id: i64 },
    /// Erase an event with its deliveries; a later copy of it is still a duplicate
    Delete { id: i64 },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those from this source
    #[arg(long = "source", value_name = "ID")]
    source_id: Option<SourceId>,
    /// Only the one to which the provider gave this id
    #[arg(long, value_name = "ID")]
    event_id: Option<String>,
    /// Only this type
    #[arg(long, value_name = "TYPE")]
    event_type: Option<String>,
    /// Only those whose payload contains this text, such as an order number
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    containing: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    period: Period,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { filter, extent } => {
                extent.print(client, client.get("events").query(filter), COLUMNS).await?;
            }
            Self::Get { id } => {
                let event = client.get("events").at(id).record().await?;
                client.output.record_with_table(event, "deliveries", deliveries::COLUMNS);
            }
            Self::Body { id } => {
                output::raw(&client.get("events").at(id).at("body").bytes().await?)
            }
            Self::Delete { id } => {
                client.delete("events").at(id).confirm(|_| format!("Erased event {id}.")).await?;
            }
            Self::Replay { id } => {
                let queued = |reply: &Record| format!("Queued {}.", reply.deliveries());
                client.post("events").at(id).at("replay").confirm(queued).await?;
            }
        }
        Ok(())
    }
}
