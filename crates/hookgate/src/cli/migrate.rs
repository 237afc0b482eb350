//! `hookgate migrate-to-postgres`. Secrets are copied still encrypted, so it needs no key.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use indicatif::HumanCount;

use super::output;
use crate::data_folder::{self, ADMIN_KEY_FILE, DATABASE_FILE, MASTER_KEY_FILE, MOVED_FILE};

#[derive(Args)]
pub struct Migrate {
    /// The postgres:// URL of a database in which Hookgate has no data yet
    #[arg(long, env = "HOOKGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: String,
    /// The installation to copy; its server must be stopped
    #[arg(
        long,
        env = "HOOKGATE_DATA_DIR",
        default_value = "./hookgate-data",
        value_name = "FOLDER"
    )]
    data_dir: PathBuf,
}

impl Migrate {
    pub async fn run(self) -> Result<()> {
        data_folder::require_database(&self.data_dir)?;
        let (database, marker) =
            (self.data_dir.join(DATABASE_FILE), self.data_dir.join(MOVED_FILE));
        // First, so that no interruption leaves two installations that can both be served.
        let was_marked = marker.exists();
        data_folder::write(&marker, "Hookgate refuses this folder until this file is deleted.")?;
        let bar = output::progress_bar(Some(1));
        let progress = move |done, total| {
            bar.set_length(total);
            bar.set_position(done);
            bar.set_message(format!("{} rows", HumanCount(done)));
        };
        let tables = hookgate_store::transfer(&database, &self.database_url, progress).await;
        if tables.is_err() && !was_marked {
            data_folder::remove(&marker)
                .with_context(|| format!("cannot delete {}", marker.display()))?;
        }
        let tables = tables.context("cannot copy to PostgreSQL")?;

        for (table, rows) in &tables {
            output::say(format_args!("{:>13}  {table}", HumanCount(*rows).to_string()));
        }
        let folder = self.data_dir.display();
        output::say("");
        output::say("PostgreSQL has every row. Start each node with the same URL and keys:");
        output::say("");
        output::say("  export HOOKGATE_DATABASE_URL=...");
        for (variable, file) in [("ADMIN", ADMIN_KEY_FILE), ("MASTER", MASTER_KEY_FILE)] {
            let path = self.data_dir.join(file);
            let value = match path.exists() {
                true => format!("\"$(cat {})\"", crate::shell::shell_word(&path)),
                false => "...  # the one that you have been passing".into(),
            };
            output::say(format_args!("  export HOOKGATE_{variable}_KEY={value}"));
        }
        output::say("  hookgate serve");
        output::say("");
        output::say(format_args!(
            "{folder} keeps its data, but can no longer be served. To go back, delete {}.",
            marker.display()
        ));
        Ok(())
    }
}
