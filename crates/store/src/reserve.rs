//! Room on the disk that is set aside, so that a full SQLite store can still be emptied.
//!
//! Deleting needs room too: the write-ahead log must be copied into the database before it can be
//! used again. So a file beside the database is kept a little larger than the log, and is emptied
//! when a deletion has failed. Until it is whole again, no new messages or events are taken.

use std::{
    cell::Cell,
    fs::File,
    io::{self, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{Error, Result, files};

/// It grows in these steps, and has at least one more than the log needs.
const STEP_BYTES: u64 = 4 << 20;
/// The log grows beyond this only during a backup.
const MOST_BYTES: u64 = 64 << 20;
/// After it was released or could not grow, the room is left to deletions for this long.
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Reserve {
    /// The database's, unless that is in memory.
    path: Option<PathBuf>,
    bytes: Cell<u64>,
    lacking_since: Cell<Option<Instant>>,
}

impl Reserve {
    pub fn beside(database: &Path) -> Self {
        let path = database.is_file().then(|| database.into());
        Self { path, bytes: 0.into(), lacking_since: None.into() }
    }

    /// Fails if the disk has no room for it.
    pub fn cover(&self, log_bytes: u64) -> Result<()> {
        let wanted = (log_bytes.next_multiple_of(STEP_BYTES) + STEP_BYTES).min(MOST_BYTES);
        let Some(path) = self.path.as_ref().filter(|_| self.bytes.get() < wanted) else {
            return Ok(());
        };
        if self.lacking_since.get().is_none_or(|since| since.elapsed() >= PAUSE) {
            let is_full = grow(path, wanted).is_err_and(|error| {
                matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            });
            // Any other failure is no reason to refuse what the database itself can take.
            if !is_full {
                self.bytes.set(wanted);
                return Ok(());
            }
            self.lacking_since.set(Some(Instant::now()));
        }
        Err(Error::Unavailable("the disk is full".into()))
    }

    /// Gives its room to the next deletions.
    pub fn release(&self) {
        self.lacking_since.set(Some(Instant::now()));
        self.resize(0);
    }

    /// For when the log has been emptied.
    pub fn trim(&self) {
        self.resize(self.bytes.get().min(STEP_BYTES));
    }

    fn resize(&self, bytes: u64) {
        self.bytes.set(bytes);
        if let Some(Ok(file)) = self.path.as_deref().map(open)
            && file.metadata().is_ok_and(|found| found.len() > bytes)
        {
            let _ = file.set_len(bytes);
        }
    }
}

fn open(database: &Path) -> io::Result<File> {
    files::open_or_create(&database.with_extension("reserve"), database)
}

/// All of the way or not at all, since a part would only take the last of the room.
fn grow(path: &Path, bytes: u64) -> io::Result<()> {
    let mut file = open(path)?;
    let before = file.seek(SeekFrom::End(0))?;
    // Zeros would take no room on a file system that compresses.
    let mut block = vec![0; 256 << 10];
    fastrand::fill(&mut block);
    let written = (before..bytes).step_by(block.len()).try_for_each(|_| file.write_all(&block));
    written.inspect_err(|_| _ = file.set_len(before))
}
