use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;

use super::{Client, Column, Extent, Period};
use crate::cli::{
    output::{Output, say},
    record::Record,
};

pub const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("STATUS", "status"),
    ("ENDPOINT", "endpoint_id"),
    ("TYPE", "event_type"),
    ("ATTEMPTS", "attempt_count"),
    ("HTTP", "last_http_status"),
    ("CREATED", "created_at"),
];

const ATTEMPT_COLUMNS: &[Column] = &[
    ("ATTEMPTED", "at"),
    ("TRIGGER", "trigger"),
    ("URL", "url"),
    ("ADDRESS", "address"),
    ("MS", "duration_ms"),
    ("HTTP", "http_status"),
    ("ERROR", "error"),
    ("REDIRECT", "location"),
    ("RESPONSE", "response"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List deliveries
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a delivery: its request, each attempt, and what happens next
    Get { id: String },
    /// Show each attempt of a delivery in full, with the headers that it sent
    Attempts { id: String },
    /// Send a finished delivery again
    Resend { id: String },
    /// Make a delivery that is waiting due at once
    SendNow { id: String },
    /// Stop a pending delivery
    Cancel { id: String },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those in this state
    #[arg(long, ignore_case = true)]
    status: Option<Status>,
    /// Only those to this endpoint
    #[arg(long = "endpoint", value_name = "ID")]
    endpoint_id: Option<String>,
    /// Only those of this message
    #[arg(long = "message", value_name = "ID")]
    message_id: Option<String>,
    /// Only this type
    #[arg(long, value_name = "TYPE")]
    event_type: Option<String>,
    /// Only those whose last attempt got this status, such as 404 or 5xx
    #[arg(long, value_name = "STATUS")]
    http_status: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    period: Period,
}

#[derive(Clone, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pending,
    Succeeded,
    Dead,
    #[value(alias = "canceled")]
    Cancelled,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        let act = |id: &str, action| client.post("deliveries").at(id).at(action);
        match self {
            Self::List { filter, extent } => {
                extent.print(client, client.get("deliveries").query(filter), COLUMNS).await
            }
            Self::Get { id } => {
                let mut delivery = client.get("deliveries").at(id).record().await?;
                if client.output == Output::Text {
                    show_what_was_sent(&mut delivery);
                }
                client.output.record_with_table(delivery, "attempts", ATTEMPT_COLUMNS);
                Ok(())
            }
            Self::Attempts { id } => {
                let mut delivery = client.get("deliveries").at(id).record().await?;
                for (index, attempt) in delivery.take_list("attempts").iter().enumerate() {
                    if index > 0 && client.output == Output::Text {
                        say("");
                    }
                    client.output.record(attempt);
                }
                Ok(())
            }
            Self::Resend { id } => {
                act(&id, "resend").confirm(|_| format!("Queued {id} again.")).await
            }
            Self::SendNow { id } => {
                act(&id, "send-now").confirm(|_| format!("{id} is due now.")).await
            }
            Self::Cancel { id } => act(&id, "cancel").confirm(|_| format!("Cancelled {id}.")).await,
        }
    }
}

/// The last attempt's request takes the place of the one that would be sent now. They differ after
/// a transformation, or a change of the endpoint.
fn show_what_was_sent(delivery: &mut Record) {
    let mut bodies = delivery.take::<Record>("earlier_bodies").unwrap_or_default();
    bodies.set(&delivery.text("request.body_sha256"), delivery.text("request.body"));
    if let Some(last) = delivery.get::<Vec<Record>>("attempts").and_then(|mut all| all.pop())
        && let Some(mut request) = last.get::<Record>("request")
    {
        let body = bodies.get::<String>(&request.text("body_sha256"));
        let body = body.unwrap_or("(too large to keep, or not for this key to see)".into());
        request.set("url", last.text("url"));
        request.set("body", body);
        delivery.set("request", request);
    }
}
