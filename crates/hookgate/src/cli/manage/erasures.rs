use anyhow::Result;
use clap::{ArgGroup, Subcommand};
use serde_json::json;

use super::{Client, input, output, tasks};

#[derive(Subcommand)]
pub enum Action {
    /// Erase the tenant's messages and events that contain a text, with their deliveries
    #[command(group = ArgGroup::new("text").required(true))]
    Create {
        /// The text, such as a person's email address
        #[arg(long, value_name = "TEXT", group = "text", allow_hyphen_values = true)]
        containing: Option<String>,
        /// Read it from this file, or with - from standard input, to keep it out of the shell's history
        #[arg(long, value_name = "FILE", group = "text", value_parser = input::secret_file)]
        containing_file: Option<String>,
        /// Only count them
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        let Self::Create { containing, containing_file, dry_run, yes } = self;
        input::confirm(yes || dry_run, "erases every message and event that contains the text")?;
        let request = json!({ "containing": containing.or(containing_file), "dry_run": dry_run });
        let task = client.post("erasures").fields(request).record().await?;
        let task = tasks::follow(client, task, if dry_run { "found" } else { "erased" }).await?;
        let count = output::counted(task.text("done"), "message or event", "messages and events");
        let verb = if dry_run { "Would erase" } else { "Erased" };
        client.output.line(&task, format_args!("{verb} {count}."));
        Ok(())
    }
}
