//! Where the data is, for every command that opens it.

use std::{fs::DirBuilder, path::PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use hookgate_gateway::MasterKey;
use hookgate_store::{Location, Store};

use crate::data_folder::{self, DATABASE_FILE};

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
    /// 64 hex digits that encrypt stored secrets and payloads; by default generated, and kept in the data folder
    #[arg(long, env = "HOOKGATE_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    pub master_key: Option<String>,
}

impl StoreArgs {
    /// Creates the store if there has never been one.
    pub async fn open(&self) -> Result<Store> {
        if let Some(url) = &self.database_url {
            return Ok(Store::open(&Location::Postgres(url.clone())).await?);
        }
        data_folder::refuse_moved(&self.data_dir)?;
        data_folder::refuse_unusable(&self.data_dir)?;
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let created = folder.recursive(true).create(&self.data_dir);
        created.with_context(|| {
            format!("cannot create the data folder {}", self.data_dir.display())
        })?;
        let store = Store::open(&Location::Sqlite(self.data_dir.join(DATABASE_FILE))).await?;
        if !MasterKey::is_set(&store).await? {
            data_folder::refuse_used(&self.data_dir)?;
        }
        Ok(store)
    }
}
