//! `hookgate import`, and `hookgate dead-letters import`.
//!
//! An import from a file reads it on a thread of its own, and hands the records to [`upload`], which
//! sends them in batches. So memory does not grow with the file. [`svix`] copies from a service.

mod dead_letters;
mod nene2;
mod nextpdf;
mod php;
mod svix;
mod tally;
mod times;
mod upload;

use anyhow::Result;
use clap::Subcommand;

pub use self::dead_letters::DeadLetters;
use super::Client;

#[derive(Subcommand)]
pub enum Action {
    /// Event types, applications and endpoints, from a running Svix
    Svix(svix::Svix),
    /// Sources and their events, from the NENE2 gateway's SQLite database
    Nene2(nene2::Nene2),
    /// Registrations and dead letters, from the JSON that PHP's json_encode makes of them
    Nextpdf(nextpdf::NextPdf),
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Svix(import) => import.run(client).await,
            Self::Nene2(import) => import.run(client).await,
            Self::Nextpdf(import) => import.run(client).await,
        }
    }
}
