//! The file `url` in a data folder, by which the command line finds the server that uses it.
//!
//! After `kill -9` the file stays, and any program may take the port that it names. So it counts
//! only while its server holds a lock, which the system frees however that process ends.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use crate::data_folder::{ADDRESS_LOCK_FILE, open_or_create, remove};

const URL_FILE: &str = "url";

/// It must be dropped before the port is closed.
pub struct AddressFile {
    path: PathBuf,
    _lock: File,
}

impl AddressFile {
    pub fn write(folder: &Path, url: &str) -> io::Result<Self> {
        let path = folder.join(URL_FILE);
        // An earlier server's address is overwritten before the lock vouches for it.
        remove(&path)?;
        writeln!(open_or_create(folder, URL_FILE)?, "{url}")?;
        let lock = open_or_create(folder, ADDRESS_LOCK_FILE)?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }

    /// `None` unless a server is listening there now.
    pub fn read(folder: &Path) -> io::Result<Option<String>> {
        let read = || match File::open(folder.join(ADDRESS_LOCK_FILE))?.try_lock_shared() {
            Ok(()) => Ok(None),
            Err(TryLockError::WouldBlock) => fs::read_to_string(folder.join(URL_FILE)).map(Some),
            Err(TryLockError::Error(error)) => Err(error),
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read,
        }
    }
}

impl Drop for AddressFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
