//! The files of a data folder, and the signs that it must not be used.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use hookgate_store::files;

pub const DATABASE_FILE: &str = "hookgate.db";
pub const ADMIN_KEY_FILE: &str = "admin.key";
pub const MASTER_KEY_FILE: &str = "master.key";
pub const NEXT_MASTER_KEY_FILE: &str = "master.key.new";
pub const ADDRESS_LOCK_FILE: &str = "url.lock";
/// There from before a backup's first byte until after its last.
pub const UNFINISHED_BACKUP_FILE: &str = "unfinished-backup";
pub const MOVED_FILE: &str = "moved-to-postgres";
const LOG_FILE: &str = "hookgate.db-wal";

/// For commands that work on an installation. Opening a store would make an empty one, and a
/// mistyped folder would pass for a success.
pub fn require_database(folder: &Path) -> Result<()> {
    refuse_unusable(folder)?;
    let has_database = has_bytes(&folder.join(DATABASE_FILE))?;
    ensure!(
        has_database,
        "there is no {DATABASE_FILE} in {}, or it is empty: pass --data-dir",
        folder.display()
    );
    Ok(())
}

/// Refuses half a backup, and a folder that has lost its database.
pub fn refuse_unusable(folder: &Path) -> Result<()> {
    ensure!(
        !folder.join(UNFINISHED_BACKUP_FILE).exists(),
        "{} holds a backup that did not finish: use another, or run `hookgate backup` into it again",
        folder.display()
    );
    if has_bytes(&folder.join(DATABASE_FILE))? { Ok(()) } else { refuse_used(folder) }
}

/// For a folder whose database is missing or blank. A first start makes these files only once the
/// database has taken its master key.
pub fn refuse_used(folder: &Path) -> Result<()> {
    let mut signs = [MASTER_KEY_FILE, ADMIN_KEY_FILE, ADDRESS_LOCK_FILE].into_iter();
    let mut sign = signs.find(|name| folder.join(name).exists());
    if !has_bytes(&folder.join(DATABASE_FILE))? && has_bytes(&folder.join(LOG_FILE))? {
        sign = Some(LOG_FILE);
    }
    let Some(sign) = sign else { return Ok(()) };
    bail!(
        "{} is missing or empty, although {sign} shows that the folder has been used. Check that \
         its disk is mounted, or restore a backup. To start afresh on purpose, move every file \
         out of {}, or give a new --data-dir",
        folder.join(DATABASE_FILE).display(),
        folder.display()
    )
}

pub fn refuse_moved(folder: &Path) -> Result<()> {
    let marker = folder.join(MOVED_FILE);
    ensure!(
        !marker.exists(),
        "`migrate-to-postgres` was run on {}, so its data is out of date: use PostgreSQL, with \
         --database-url. To go back to this folder on purpose, without what PostgreSQL has taken \
         since, stop the nodes and delete {}",
        folder.display(),
        marker.display()
    );
    Ok(())
}

fn has_bytes(path: &Path) -> Result<bool> {
    match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(false)
        }
        found => Ok(found.with_context(|| format!("cannot read {}", path.display()))?.len() > 0),
    }
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).trim().into())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Whole or not at all, on disk before it returns, and for the owner's eyes only.
pub fn write(path: &Path, line: &str) -> Result<()> {
    let draft = path.with_extension("draft");
    let written = remove(&draft).and_then(|()| {
        let mut file = files::create(&draft, &path.with_file_name(DATABASE_FILE))?;
        writeln!(file, "{}", line.trim())?;
        file.sync_all()
    });
    written.with_context(|| format!("cannot write {}", path.display()))?;
    rename(&draft, path)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to)
        .and_then(|()| to.parent().map_or(Ok(()), files::sync_folder))
        .with_context(|| format!("cannot write {}", to.display()))
}

pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

pub fn open_or_create(folder: &Path, name: &str) -> io::Result<File> {
    files::open_or_create(&folder.join(name), &folder.join(DATABASE_FILE))
}
