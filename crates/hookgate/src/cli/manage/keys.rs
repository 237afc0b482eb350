use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{Client, Column, Extent, input};

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("SCOPE", "scope"),
    ("ALL TENANTS", "all_tenants"),
    ("NAME", "name"),
    ("MADE BY", "made_by.id"),
    ("CREATED", "created_at"),
    ("LAST USED", "last_used_at"),
    ("EXPIRES", "expires_at"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List keys, without the keys themselves
    List(Extent),
    /// Make a key, which is shown this once
    Create(NewKey),
    /// Revoke a key, and the keys that it made
    Delete {
        id: String,
        /// Spare the keys that it made
        #[arg(long)]
        keep_made: bool,
    },
}

#[derive(Args, Serialize)]
pub struct NewKey {
    /// What the key may do
    #[arg(long, ignore_case = true)]
    scope: Scope,
    /// Let it act for any tenant
    #[arg(long)]
    all_tenants: bool,
    /// Let it list, create and rename tenants; needs --all-tenants and --scope manage
    #[arg(long, requires = "all_tenants")]
    create_tenants: bool,
    /// When it stops working: a time, a date in UTC, or a duration such as 90d [default: never]
    #[arg(long = "expires", visible_aliases = ["expires-at", "expires-in"], value_name = "TIME", value_parser = input::future_time)]
    expires_at: Option<Timestamp>,
    /// A name for people
    #[arg(long)]
    name: Option<String>,
}

#[derive(Clone, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Scope {
    /// Only publish messages
    Publish,
    /// Only read
    Read,
    /// Read, and test, resend, replay and cancel
    Support,
    /// Everything in its tenant
    Manage,
    /// Only read /metrics
    Metrics,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List(extent) => extent.print(client, client.get("keys"), COLUMNS).await,
            Self::Create(key) => client.post("keys").fields(key).show().await,
            Self::Delete { id, keep_made } => {
                let call = client.delete("keys").at(&id).query(json!({ "keep_made": keep_made }));
                let also = if keep_made { "" } else { ", and any keys that it made" };
                call.confirm(|_| format!("Revoked {id}{also}.")).await
            }
        }
    }
}
