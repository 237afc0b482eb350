//! This module detects that the database was restored or copied. New ids must then jump past any
//! that the lost period may have used.
//!
//! The first change after each start or checkpoint writes a new random number, the *stamp*, into
//! the database. A file beside the database records that stamp, along with when the database file
//! was created and when its lock file last changed. Copying the folder keeps neither time. So if
//! the record does not match, this is not the database that was last served here.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::Found;
use crate::{Error, Result, files};

/// Every note has this length, so that writing one in place works on a full disk.
const NOTE_BYTES: usize = 64;

/// It is part of the transaction. Returns the new stamp.
pub(super) fn renew(connection: &rusqlite::Connection) -> Result<i64> {
    let before: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let stamp = fastrand::i32(1..).into();
    connection.pragma_update(None, "application_id", before)?;
    connection.pragma_update(None, "user_version", stamp)?;
    Ok(stamp)
}

/// A note that cannot be written costs no more than a needless jump of the ids.
pub(super) fn note(database: &Path, stamp: i64) {
    let _ = describe(database, stamp).and_then(|text| write(database, &text));
}

/// Before SQLite opens the file, which turns a backup into an ordinary database.
pub(crate) fn note_arrival(database: &Path, found: Found) -> Result<()> {
    match found {
        Found::Nothing => note(database, 0),
        Found::Backup => write(database, "restored").map_err(|error| {
            Error::Setup(format!("cannot write {}: {error}", note_file(database).display()))
        })?,
        Found::Served => {}
    }
    Ok(())
}

pub(super) fn was_restored(connection: &rusqlite::Connection, database: &Path) -> Result<bool> {
    let read = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
    let (stamp, before) = (read("user_version")?, read("application_id")?);
    let noted = fs::read_to_string(note_file(database)).unwrap_or_default();
    let is_noted = |stamp| describe(database, stamp).is_ok_and(|text| text == noted.trim_end());
    // The first release made no stamps. A crash can come between a commit and its note.
    let is_same = (stamp == 0 && noted.is_empty()) || is_noted(stamp) || is_noted(before);
    if is_same {
        note(database, stamp);
    }
    Ok(!is_same)
}

fn describe(database: &Path, stamp: i64) -> io::Result<String> {
    let born = database.metadata()?.created().ok();
    let born = born.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let lock = database.with_extension("lock").metadata()?;
    Ok(format!("{stamp} {} {}", born.as_nanos(), changed_at(&lock)))
}

#[cfg(unix)]
fn changed_at(file: &fs::Metadata) -> i128 {
    use std::os::unix::fs::MetadataExt;
    i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec())
}

#[cfg(not(unix))]
fn changed_at(_: &fs::Metadata) -> i128 {
    0
}

fn write(database: &Path, text: &str) -> io::Result<()> {
    let mut file = files::open_or_create(&note_file(database), database)?;
    file.write_all(format!("{text:NOTE_BYTES$}").as_bytes())
}

fn note_file(database: &Path) -> PathBuf {
    database.with_extension("stamp")
}
