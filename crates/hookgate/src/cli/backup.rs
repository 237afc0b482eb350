//! `hookgate backup`. The copy is itself a data folder, so there is no restore command to get wrong.

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hookgate_gateway::MasterKey;
use hookgate_store::{Tx, files};
use indicatif::HumanBytes;

use super::output;
use crate::{
    data_folder::{
        self, ADMIN_KEY_FILE, DATABASE_FILE, MASTER_KEY_FILE, NEXT_MASTER_KEY_FILE,
        UNFINISHED_BACKUP_FILE,
    },
    keys,
};

const KEYS: [(&str, &str); 2] =
    [(MASTER_KEY_FILE, "--master-key"), (ADMIN_KEY_FILE, "--admin-key")];
const DRAFT_FILE: &str = "hookgate.draft";
/// All that a backup writes, besides its marker.
const CONTENTS: [&str; 5] =
    [DATABASE_FILE, DRAFT_FILE, "hookgate.draft-journal", MASTER_KEY_FILE, ADMIN_KEY_FILE];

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
    /// The key to check the copy with, if it is not in the data folder
    #[arg(long, env = "HOOKGATE_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    master_key: Option<String>,
}

impl Backup {
    pub fn run(self) -> Result<()> {
        ensure!(
            std::env::var_os("HOOKGATE_DATABASE_URL").is_none_or(|url| url.is_empty()),
            "HOOKGATE_DATABASE_URL is set, and this command copies only SQLite: back PostgreSQL up with `pg_dump --schema hookgate`"
        );
        data_folder::refuse_moved(&self.data_dir)?;
        data_folder::require_database(&self.data_dir)?;
        let folder = self.destination.display();
        let size = self.back_up().with_context(|| format!("cannot back up into {folder}"))?;
        output::say(format_args!("Backed up {} into {folder}.", HumanBytes(size)));
        let word = crate::shell::shell_word(&self.destination);
        output::say(format_args!("To restore it: hookgate serve --data-dir {word}"));
        for (file, flag) in KEYS.iter().filter(|(file, _)| !self.destination.join(file).exists()) {
            output::say(format_args!("There was no {file} to copy, so pass the same {flag} too."));
        }
        if self.master_key.is_none() && !self.destination.join(MASTER_KEY_FILE).exists() {
            output::say(
                "The copy was not checked with its master key: give --master-key for that.",
            );
        }
        Ok(())
    }

    /// Returns the size of the database.
    fn back_up(&self) -> Result<u64> {
        let (folder, _marker) = (&self.destination, self.claim()?);
        self.clear()?;
        let size = self.copy().inspect_err(|_| drop(self.clear()))?;
        fs::remove_file(folder.join(UNFINISHED_BACKUP_FILE))?;
        files::sync_folder(folder)?;
        #[cfg(unix)]
        files::give_to_owner(&File::open(folder)?, &self.database());
        Ok(size)
    }

    /// The marker shows that the folder's files may be replaced, and its lock that they are in use.
    fn claim(&self) -> Result<File> {
        let (folder, path) = (&self.destination, self.destination.join(UNFINISHED_BACKUP_FILE));
        fs::create_dir_all(folder)?;
        let is_unfinished = path.exists();
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name();
            let is_ours =
                name == UNFINISHED_BACKUP_FILE || CONTENTS.iter().any(|ours| name == *ours);
            ensure!(is_unfinished && is_ours, "the folder is not empty");
        }
        let marker = match is_unfinished {
            true => File::options().write(true).open(&path)?,
            false => files::create(&path, &self.database())?,
        };
        match marker.try_lock() {
            // Without its marker, the folder holds a backup that has just been finished.
            Ok(()) => ensure!(path.exists(), "the folder is not empty"),
            Err(TryLockError::WouldBlock) => bail!("another backup is being written there"),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        #[cfg(unix)]
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        files::sync_folder(folder)?;
        Ok(marker)
    }

    fn clear(&self) -> Result<()> {
        Ok(CONTENTS
            .iter()
            .try_for_each(|name| data_folder::remove(&self.destination.join(name)))?)
    }

    fn copy(&self) -> Result<u64> {
        let database = self.database();
        let create = |name| files::create(&self.destination.join(name), &database);
        let (draft, snapshot) = (self.destination.join(DRAFT_FILE), create(DRAFT_FILE)?);
        let master_key = hookgate_store::back_up(&database, &draft, |tx| self.check(tx))?;
        let admin_key = data_folder::read(&self.data_dir.join(ADMIN_KEY_FILE))?;
        for (name, key) in [(MASTER_KEY_FILE, master_key), (ADMIN_KEY_FILE, admin_key)] {
            let Some(key) = key.filter(|key| !key.is_empty()) else { continue };
            let mut file = create(name)?;
            writeln!(file, "{key}")?;
            file.sync_all()?;
        }
        snapshot.sync_all()?;
        data_folder::rename(&draft, &self.destination.join(DATABASE_FILE))?;
        Ok(snapshot.metadata()?.len())
    }

    /// Returns the data folder's master key, if it has the one that opens the copy.
    fn check(&self, copy: &Tx) -> Result<Option<String>> {
        ensure!(MasterKey::is_set_in(copy)?, "{} holds no installation", self.database().display());
        if let Some(given) = &self.master_key {
            ensure!(keys::parse_existing(given)?.fits_in(copy)?, keys::WRONG_MASTER_KEY);
        }
        // After an interrupted rotation, the next master key may be the one that fits.
        for name in [MASTER_KEY_FILE, NEXT_MASTER_KEY_FILE] {
            if let Some(text) = data_folder::read(&self.data_dir.join(name))?
                && let Ok(key) = text.parse::<MasterKey>()
                && key.fits_in(copy)?
            {
                return Ok(Some(text));
            }
        }
        let is_expected =
            self.data_dir.join(MASTER_KEY_FILE).exists() || keys::master_key_was_in_folder(copy)?;
        if self.master_key.is_none() && is_expected {
            bail!(keys::no_master_key_in(&self.data_dir)?);
        }
        Ok(None)
    }

    fn database(&self) -> PathBuf {
        self.data_dir.join(DATABASE_FILE)
    }
}
