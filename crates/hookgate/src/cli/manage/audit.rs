use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Client, Column, Extent, Period};

const COLUMNS: &[Column] = &[
    ("AT", "at"),
    ("BY", "actor.kind"),
    ("ACTOR", "actor.id"),
    ("NAME", "actor.name"),
    ("ACTION", "action"),
    ("TARGET", "target_id"),
    ("CHANGES", "changes"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List who changed what; --json shows each change in full
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only those about the object with this id
    #[arg(long = "target", value_name = "ID")]
    target_id: Option<String>,
    /// Only this action, such as endpoint.updated, or all about a kind, such as endpoint
    #[arg(long)]
    action: Option<String>,
    /// Only those by this key or person
    #[arg(long = "actor", value_name = "ID")]
    actor_id: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    period: Period,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        let Self::List { filter, extent } = self;
        extent.print(client, client.get("audit").query(filter), COLUMNS).await
    }
}
