use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Client, input};

#[derive(Subcommand)]
pub enum Action {
    /// Print a link to the portal of the tenant that --tenant names
    Link(NewLink),
}

#[derive(Args, Serialize)]
pub struct NewLink {
    /// Let its user look, and change nothing
    #[arg(long)]
    read_only: bool,
    /// How long it works, such as 30m or 7d [default: 1h]
    #[arg(long = "expires-in", value_name = "DURATION", value_parser = input::seconds)]
    expires_in_seconds: Option<u64>,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Link(link) => {
                client.post("portal-links").fields(link).confirm(|link| link.text("url")).await
            }
        }
    }
}
