//! Where the data is, for every command that opens it.

use std::{fs::DirBuilder, path::PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use hookgate_store::{Location, Store};

pub const DATABASE_FILE: &str = "hookgate.db";

#[derive(Args)]
pub struct StoreArgs {
    /// Folder for the SQLite database and the generated keys
    #[arg(
        long,
        env = "HOOKGATE_DATA_DIR",
        default_value = "./hookgate-data",
        value_name = "FOLDER"
    )]
    pub data_dir: PathBuf,
    /// A postgres:// URL, to use PostgreSQL instead; the keys must then be given
    #[arg(long, env = "HOOKGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// 64 hex digits that encrypt stored secrets; by default generated, and kept in the data folder
    #[arg(long, env = "HOOKGATE_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    pub master_key: Option<String>,
}

impl StoreArgs {
    pub fn database_file(&self) -> PathBuf {
        self.data_dir.join(DATABASE_FILE)
    }

    /// Creates the store if there is none.
    pub async fn open(&self) -> Result<Store> {
        if let Some(url) = &self.database_url {
            return Ok(Store::open(&Location::Postgres(url.clone())).await?);
        }
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let created = folder.recursive(true).create(&self.data_dir);
        created.with_context(|| {
            format!("cannot create the data folder {}", self.data_dir.display())
        })?;
        Ok(Store::open(&Location::Sqlite(self.database_file())).await?)
    }
}
