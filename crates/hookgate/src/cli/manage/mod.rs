//! One module for each kind of object in the API.
//!
//! A struct of flags is also the request: its fields have the API's names, and those that the user
//! gave are sent as the body or the query.

pub mod audit;
mod authentication;
pub mod dead_letters;
pub mod deliveries;
pub mod endpoints;
pub mod erasures;
pub mod event_types;
pub mod events;
pub mod keys;
pub mod messages;
pub mod portal;
pub mod sources;
pub mod tasks;
pub mod tenants;
pub mod transforms;

use anyhow::{Result, ensure};
use clap::Args;
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::{
    Client,
    client::{Call, LARGEST_PAGE, given_fields},
    input::{self, SourceId},
    output::{self, Column, Output, TableInParts},
    record::Record,
};

#[derive(Args, Serialize)]
pub struct Period {
    /// From this time on: a time, a date in UTC, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = input::past_time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = input::past_time)]
    until: Option<Timestamp>,
}

#[derive(Args, Serialize)]
pub struct Search {
    /// Only those with this text in an id, a name, a description or a URL's host
    #[arg(long = "search", short = 'q', value_name = "TEXT")]
    q: Option<String>,
}

#[derive(Args, Serialize)]
struct Metadata {
    /// A string of your own to keep with it; repeat it for more
    #[arg(long, value_name = "KEY=VALUE", value_parser = input::pair)]
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    metadata: Vec<(String, String)>,
}

fn as_object<S: Serializer>(pairs: &[(String, String)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

/// How much of a list to print. The newest comes first.
#[derive(Args)]
pub struct Extent {
    /// The most to show
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,
    /// Show them all
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Extent {
    async fn print(&self, client: &Client, list: Call<'_>, columns: &[Column]) -> Result<()> {
        let mut wanted = if self.all { u64::MAX } else { self.limit };
        let tenant = client.spans_tenants().then_some(("TENANT", "tenant_id"));
        let columns = [tenant.as_slice(), columns].concat();
        let (mut table, mut is_empty, mut cursor) = (TableInParts::new(&columns), true, None);
        loop {
            let limit = wanted.min(LARGEST_PAGE);
            let query = json!({ "order": "desc", "limit": limit, "cursor": cursor });
            let page = list.clone().query(query).page().await?;
            wanted = wanted.saturating_sub(page.items.len() as u64);
            cursor = page.next_cursor;
            is_empty &= page.items.is_empty();
            match client.output {
                Output::Json => client.output.table(&columns, &page.items),
                Output::Text if page.items.is_empty() => {}
                Output::Text => table.print(&page.items),
            }
            if cursor.is_none() || wanted == 0 {
                break;
            }
        }
        if is_empty && client.output == Output::Text {
            output::remark("Nothing found.");
        }
        if cursor.is_some() {
            output::remark("There are older ones: raise --limit, or pass --all.");
        }
        Ok(())
    }
}

/// The fields that an update puts back to their defaults.
#[derive(Args)]
pub struct Reset {
    /// Put a field back to its default
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    reset: Vec<String>,
}

impl Reset {
    fn along_with(self, changes: impl Serialize) -> Result<String> {
        self.added_to(Record::of(given_fields(changes)))
    }

    fn added_to(&self, mut fields: Record) -> Result<String> {
        self.reset.iter().for_each(|name| fields.set(&name.trim().replace('-', "_"), ()));
        ensure!(!fields.is_empty(), "nothing to change: --help lists the flags");
        Ok(serde_json::to_string(&fields)?)
    }
}

#[derive(Args)]
pub struct Deletion {
    /// Also erase it with its history, which frees its id
    #[arg(long)]
    erase: bool,
    /// Do not ask before erasing
    #[arg(long, short, requires = "erase")]
    yes: bool,
}

impl Deletion {
    async fn run(self, client: &Client, delete: Call<'_>, name: &str) -> Result<()> {
        if !self.erase {
            return tasks::confirm(client, delete, "cancelled", format!("Deactivated {name}."))
                .await;
        }
        input::confirm(self.yes, &format!("erases {name} and its history"))?;
        let erase = delete.query(json!({ "erase": true }));
        tasks::confirm(client, erase, "erased", format!("Erased {name}.")).await
    }
}

/// Two flags for one field.
#[derive(Args, Clone, Serialize)]
#[serde(into = "Option<String>")]
struct Secret {
    /// The signing secret [default: a generated one]
    #[arg(long, allow_hyphen_values = true)]
    secret: Option<String>,
    /// Read the secret from this file, or with - from standard input
    #[arg(long, value_name = "FILE", value_parser = input::secret_file, conflicts_with = "secret")]
    secret_file: Option<String>,
}

impl From<Secret> for Option<String> {
    fn from(flags: Secret) -> Self {
        flags.secret.or(flags.secret_file)
    }
}

#[derive(Args, Serialize)]
pub struct Rotation {
    #[command(flatten)]
    secret: Secret,
    /// How long the old secret stays valid; 0 ends every earlier one at once [default: 86400]
    #[arg(long, value_name = "SECONDS")]
    overlap_seconds: Option<u64>,
}
