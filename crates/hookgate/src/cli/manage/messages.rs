use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Client, Column, Extent, Period, deliveries};

const COLUMNS: &[Column] =
    &[("ID", "id"), ("TYPE", "event_type"), ("CREATED", "created_at"), ("DATA", "data")];

#[derive(Subcommand)]
pub enum Action {
    /// List messages
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a message and its deliveries
    Get { id: String },
    /// Erase a message, with its deliveries and dead letters
    Delete { id: String },
    /// Erase a message's payload, and keep its log
    ErasePayload { id: String },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only this type
    #[arg(long, value_name = "TYPE")]
    event_type: Option<String>,
    /// Only those about this job
    #[arg(long, value_name = "ID")]
    job_id: Option<String>,
    /// Only those in this channel
    #[arg(long)]
    channel: Option<String>,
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
                extent.print(client, client.get("messages").query(filter), COLUMNS).await
            }
            Self::Get { id } => {
                let message = client.get("messages").at(id).record().await?;
                client.output.record_with_table(message, "deliveries", deliveries::COLUMNS);
                Ok(())
            }
            Self::ErasePayload { id } => {
                let call = client.delete("messages").at(&id).at("payload");
                call.confirm(|_| format!("Erased the payload of {id}.")).await
            }
            Self::Delete { id } => {
                client.delete("messages").at(&id).confirm(|_| format!("Erased {id}.")).await
            }
        }
    }
}
