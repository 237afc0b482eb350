use anyhow::Result;
use clap::Subcommand;

use super::Client;

#[derive(Subcommand)]
pub enum Action {
    /// Print a link to the portal of the tenant that --tenant names, valid for an hour
    Link,
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Link => client.post("portal-links").confirm(|link| link.text("url")).await,
        }
    }
}
