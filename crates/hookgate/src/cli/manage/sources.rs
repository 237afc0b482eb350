use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::{Args, Subcommand};
use hookgate_gateway::DEFAULT_TENANT;
use hookgate_providers::Provider;
use serde::Serialize;
use serde_json::Value;

use super::{
    Client, Column, Deletion, Extent, Metadata, Reset, Rotation, Search, Secret, SourceId, input,
    output,
};
use crate::cli::{client::Call, record::Record};

const SECRET_HELP: &str = "The secret or public key that the provider shows";
const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("SLUG", "slug"),
    ("NAME", "name"),
    ("PROVIDER", "provider"),
    ("ACTIVE", "active"),
    ("HEALTH", "health.status"),
    ("HELD", "held"),
    ("URL", "url"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List sources
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a source, with the URL to give its provider
    Get { id: SourceId },
    /// Add a source
    #[command(mut_arg("secret", |secret| secret.help(SECRET_HELP)))]
    Create(NewSource),
    /// Change a source
    #[command(mut_arg("secret", |secret| secret.help("A new secret or public key, which ends the earlier ones at once")))]
    Update {
        id: SourceId,
        #[command(flatten)]
        changes: Changes,
        #[command(flatten)]
        reset: Reset,
    },
    /// Deactivate a source
    Delete {
        id: SourceId,
        #[command(flatten)]
        how: Deletion,
    },
    /// Set or replace its secret, or make a new token for its URL
    #[command(mut_arg("secret", |secret| secret.help(SECRET_HELP)))]
    RotateSecret {
        id: SourceId,
        #[command(flatten)]
        rotation: Rotation,
    },
    /// Get back the events that it refused while its secret was wrong or missing
    Recover { id: SourceId },
    /// Show why its latest refused requests were refused
    Rejections { id: SourceId },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only the one with this slug
    #[arg(long)]
    slug: Option<String>,
    /// Only the active ones, or only the others
    #[arg(long, value_name = "BOOL")]
    active: Option<bool>,
    #[command(flatten)]
    #[serde(flatten)]
    search: Search,
}

#[derive(Args, Serialize)]
pub struct NewSource {
    /// A name for people
    name: String,
    /// The id in its URL, if no source ever had it; needs the admin key [default: the next one]
    #[arg(long)]
    id: Option<i64>,
    /// Who sends the webhooks, such as stripe or github [default: generic]
    #[arg(long)]
    provider: Option<Provider>,
    #[command(flatten)]
    secret: Secret,
    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Args, Serialize)]
pub struct Changes {
    /// A new name
    #[arg(long)]
    name: Option<String>,
    /// Activate or deactivate it
    #[arg(long, value_name = "BOOL")]
    active: Option<bool>,
    /// Who sends the webhooks
    #[arg(long)]
    provider: Option<Provider>,
    #[command(flatten)]
    secret: Secret,
    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Args, Serialize)]
struct Settings {
    /// A name that is the same in every environment, by which `apply` knows it
    #[arg(long)]
    slug: Option<String>,
    /// How far a signed timestamp may be from the clock
    #[arg(long, value_name = "SECONDS")]
    tolerance_seconds: Option<u32>,
    /// The token of Meta's handshake
    #[arg(long, value_name = "TOKEN")]
    verify_token: Option<String>,
    /// The scheme of a custom provider, as JSON or @FILE
    #[arg(long, value_name = "JSON", value_parser = input::json::<Value>)]
    custom: Option<Value>,
    #[command(flatten)]
    #[serde(flatten)]
    metadata: Metadata,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::List { filter, extent } => {
                extent.print(client, client.get("sources").query(filter), COLUMNS).await
            }
            Self::Get { id } => client.get("sources").at(id).show().await,
            Self::Create(source) => {
                save(client, client.post("sources").fields(source)).await.map(drop)
            }
            Self::Update { id, changes, reset } => {
                let changes = reset.along_with(changes)?;
                let source = save(client, client.patch("sources").at(id).body(changes)).await?;
                offer_recovery(client, id, &source).await
            }
            Self::Delete { id, how } => {
                how.run(client, client.delete("sources").at(id), &format!("source {id}")).await
            }
            Self::RotateSecret { id, rotation } => {
                let call = client.post("sources").at(id).at("rotate-secret").fields(rotation);
                offer_recovery(client, id, &save(client, call).await?).await
            }
            Self::Recover { id } => recover(client, id).await,
            // Not a table, which would cut the reasons short.
            Self::Rejections { id } => {
                let rejections = client.get("sources").at(id).at("rejections").page().await?.items;
                if rejections.is_empty() {
                    output::remark("Nothing was refused.");
                }
                for rejection in rejections {
                    let fields = ["at", "http_status", "reason"].map(|field| rejection.text(field));
                    client.output.line(&rejection, fields.join("  "));
                }
                Ok(())
            }
        }
    }
}

async fn save(client: &Client, call: Call<'_>) -> Result<Record> {
    let source = call.record().await?;
    client.output.record(&source);
    if !source.text("url").ends_with("/receive") {
        output::remark("The URL ends in a token that is shown only this once.");
    }
    Ok(source)
}

/// A script is told the command, since nobody is there to answer.
async fn offer_recovery(client: &Client, id: SourceId, source: &Record) -> Result<()> {
    let held = source.get::<i64>("held").unwrap_or(0);
    if held == 0 || source.get("active") != Some(true) {
        return Ok(());
    }
    let held = output::counted(held, "refused request is", "refused requests are");
    let has_person = io::stdin().is_terminal() && io::stderr().is_terminal();
    if has_person && input::ask(format_args!("{held} held. Recover those that verify now?"))? {
        return recover(client, id).await;
    }
    let tenant = Some(source.text("tenant_id")).filter(|tenant| tenant != DEFAULT_TENANT);
    let tenant = tenant.map(|tenant| format!(" --tenant {tenant}")).unwrap_or_default();
    output::remark(format_args!(
        "{held} held. To get back those that verify now, run: hookgate sources recover {id}{tenant}"
    ));
    Ok(())
}

async fn recover(client: &Client, id: SourceId) -> Result<()> {
    let sentence = |result: &Record| {
        let count = |field, one, many| output::counted(result.text(field), one, many);
        format!(
            "Recovered {}, and found {}. {} still held.",
            count("recovered", "event", "events"),
            count("duplicates", "duplicate", "duplicates"),
            count("still_held", "request is", "requests are"),
        )
    };
    client.post("sources").at(id).at("recover").confirm(sentence).await
}
