//! `hookgate backup`. The copy is itself a data folder, so there is no restore command to get wrong.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::HumanBytes;
use tempfile::NamedTempFile;

use super::output;
use crate::{
    keys::{ADMIN_KEY_FILE, MASTER_KEY_FILE, NEXT_MASTER_KEY_FILE},
    settings::DATABASE_FILE,
};

const KEYS: [(&str, &str); 2] =
    [(MASTER_KEY_FILE, "--master-key"), (ADMIN_KEY_FILE, "--admin-key")];

#[derive(Args)]
pub struct Backup {
    /// A new or empty folder for the copy
    destination: PathBuf,
    /// The installation to copy
    #[arg(
        long,
        env = "HOOKGATE_DATA_DIR",
        default_value = "./hookgate-data",
        value_name = "FOLDER"
    )]
    data_dir: PathBuf,
}

impl Backup {
    pub fn run(self) -> Result<()> {
        ensure!(
            std::env::var_os("HOOKGATE_DATABASE_URL").is_none_or(|url| url.is_empty()),
            "HOOKGATE_DATABASE_URL is set, and this command copies only SQLite: back PostgreSQL up with `pg_dump --schema hookgate`"
        );
        let database = existing_database(&self.data_dir)?;
        let folder = self.destination.display();
        let size = self.copy(&database).with_context(|| format!("cannot back up into {folder}"))?;
        output::say(format_args!("Backed up {} into {folder}.", HumanBytes(size)));
        let word = crate::shell::shell_word(&self.destination);
        output::say(format_args!("To restore it: hookgate serve --data-dir {word}"));
        for (file, flag) in KEYS.iter().filter(|(file, _)| !self.destination.join(file).exists()) {
            output::say(format_args!("There was no {file} to copy, so pass the same {flag} too."));
        }
        Ok(())
    }

    /// The database gets its name last, so a folder that has one holds a whole backup.
    fn copy(&self, database: &Path) -> Result<u64> {
        let folder = &self.destination;
        fs::create_dir_all(folder)?;
        ensure!(fs::read_dir(folder)?.next().is_none(), "the folder is not empty");
        #[cfg(unix)]
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;

        // Temporary files are readable by their owner alone, and vanish on failure.
        let snapshot = NamedTempFile::new_in(folder)?;
        hookgate_store::back_up(database, snapshot.path())?;
        // After an interrupted rotation, the next master key may be the one that fits.
        let keys = [ADMIN_KEY_FILE, MASTER_KEY_FILE, NEXT_MASTER_KEY_FILE];
        for name in keys.iter().filter(|name| self.data_dir.join(name).exists()) {
            let mut key = NamedTempFile::new_in(folder)?;
            io::copy(&mut File::open(self.data_dir.join(name))?, &mut key)?;
            key.persist(folder.join(name))?.sync_all()?;
        }
        snapshot.as_file().sync_all()?;
        let size = snapshot.persist(folder.join(DATABASE_FILE))?.metadata()?.len();
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Ok(size)
    }
}

/// Opening a store would make an empty one, and a mistyped folder would pass for a success.
pub fn existing_database(data_dir: &Path) -> Result<PathBuf> {
    let (database, folder) = (data_dir.join(DATABASE_FILE), data_dir.display());
    let exists = database.try_exists().with_context(|| format!("cannot read {folder}"))?;
    ensure!(exists, "there is no {DATABASE_FILE} in {folder}: pass --data-dir");
    Ok(database)
}
