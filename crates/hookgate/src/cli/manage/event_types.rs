use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{json, value::RawValue};

use super::{Client, Column, Output, Reset, input, output};
use crate::cli::record::Record;

const ROUTE: &str = "event-types";
const COLUMNS: &[Column] = &[
    ("NAME", "name"),
    ("DEPRECATED", "deprecated"),
    ("ARCHIVED", "archived"),
    ("DESCRIPTION", "description"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List all event types, by name
    List {
        /// Show the archived ones too
        #[arg(long)]
        include_archived: bool,
    },
    /// Show an event type, with its schema and example
    Get { name: String },
    /// Add an event type, or revive an archived one
    Create {
        /// Such as invoice.paid
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change an event type
    Update {
        name: String,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        reset: Reset,
    },
    /// Archive an event type
    #[command(alias = "archive")]
    Delete { name: String },
}

#[derive(Args, Serialize)]
pub struct Settings {
    /// What it means, for the portal's users
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A JSON Schema for its data, as JSON or @FILE
    #[arg(long, value_name = "JSON", value_parser = input::json::<Box<RawValue>>)]
    #[serde(skip)]
    schema: Option<Box<RawValue>>,
    /// A sample of its data, as JSON or @FILE
    #[arg(long, value_name = "JSON", value_parser = input::json::<Box<RawValue>>)]
    #[serde(skip)]
    example: Option<Box<RawValue>>,
    /// Mark it as on its way out
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    deprecated: Option<bool>,
    /// Archive or revive it
    #[arg(long, value_name = "BOOL")]
    archived: Option<bool>,
}

impl Settings {
    /// The schema and the example stay text, which keeps their key order and long numbers.
    fn given(self) -> Record {
        let mut fields = Record::of(super::given_fields(&self));
        for (name, json) in [("schema", self.schema), ("example", self.example)] {
            json.into_iter().for_each(|json| fields.set(name, json));
        }
        fields
    }
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { include_archived } => {
                let query = json!({ "include_archived": include_archived });
                let all = client.get(ROUTE).query(query).all().await?;
                match all.is_empty() && client.output == Output::Text {
                    true => output::remark("Nothing found."),
                    false => client.output.table(COLUMNS, &all),
                }
                Ok(())
            }
            Self::Get { name } => client.get(ROUTE).at(name).show().await,
            Self::Create { name, settings } => {
                let mut fields = settings.given();
                fields.set("name", name);
                client.post(ROUTE).body(serde_json::to_vec(&fields)?).show().await
            }
            Self::Update { name, settings, reset } => {
                client.patch(ROUTE).at(name).body(reset.added_to(settings.given())?).show().await
            }
            Self::Delete { name } => {
                client.delete(ROUTE).at(&name).confirm(|_| format!("Archived {name}.")).await
            }
        }
    }
}
