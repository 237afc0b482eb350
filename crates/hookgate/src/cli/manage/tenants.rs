use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Client, Column, Extent, Metadata, Reset, Search, input, tasks};

const COLUMNS: &[Column] =
    &[("ID", "id"), ("NAME", "name"), ("MAY REACH", "egress_allow"), ("CREATED", "created_at")];

#[derive(Subcommand)]
pub enum Action {
    /// List tenants
    List {
        #[command(flatten)]
        search: Search,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a tenant
    Get { id: String },
    /// Add a tenant
    Create(NewTenant),
    /// Change a tenant
    Update {
        id: String,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        reset: Reset,
    },
    /// Erase a tenant and all of its data
    Delete {
        id: String,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args, Serialize)]
pub struct NewTenant {
    /// Its id, such as your own for that customer
    id: String,
    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Args, Serialize)]
pub struct Settings {
    /// A name for people
    #[arg(long)]
    name: Option<String>,
    /// Private address ranges that its endpoints may be in
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    egress_allow: Option<Vec<String>>,
    /// The most requests in a second, for each of its endpoints that has no limit of its own
    #[arg(long, value_name = "COUNT")]
    rate_limit: Option<serde_json::Number>,
    #[command(flatten)]
    #[serde(flatten)]
    metadata: Metadata,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { search, extent } => {
                extent.print(client, client.get("tenants").query(search), COLUMNS).await
            }
            Self::Get { id } => client.get("tenants").at(id).show().await,
            Self::Create(tenant) => client.post("tenants").fields(tenant).show().await,
            Self::Update { id, settings, reset } => {
                client.patch("tenants").at(id).body(reset.along_with(settings)?).show().await
            }
            Self::Delete { id, yes } => {
                input::confirm(yes, &format!("erases the tenant {id} and all of its data"))?;
                let (client, erased) =
                    (&client.without_tenant(), format!("Erased the tenant {id}."));
                tasks::confirm(
                    client,
                    client.delete("tenants").at(&id),
                    "messages and events erased",
                    erased,
                )
                .await
            }
        }
    }
}
