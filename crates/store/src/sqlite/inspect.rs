//! This module checks that a database file is complete, and that the write-ahead log beside it
//! belongs to it. SQLite checks neither: it reads missing bytes as zeros, and applies any log that
//! has the right name.
//!
//! Closing a file drops all of the process's POSIX locks on it. So these checks may run only while
//! SQLite does not have the file open.
//!
//! The file layouts are described at <https://sqlite.org/fileformat2.html>.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use crate::{Error, Result};

const MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER_BYTES: usize = 100;
const LOG_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// The page at this offset is reserved for locks, and is never written.
const LOCK_BYTE: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Found {
    Nothing,
    /// In rollback mode, as `VACUUM INTO` leaves it. No server has opened it since.
    Backup,
    Served,
}

pub(crate) fn inspect(database: &Path) -> Result<Found> {
    let (name, log_path) = (database.display(), beside(database, "-wal"));
    let unreadable = |error| Error::Setup(format!("cannot read {name} and its log: {error}"));
    let damaged = |how: &str| {
        Err(Error::Setup(format!("{name} is damaged: {how}. Copy it again, or restore a backup")))
    };
    let (header, length) = read_start(database).map_err(unreadable)?;
    let log = Log::read(&log_path).map_err(unreadable)?;
    match length {
        0 if log.is_empty => return Ok(Found::Nothing),
        0 => return damaged("it is missing or empty, although its write-ahead log is not"),
        _ if !header.0.starts_with(MAGIC) || header.page_size() < 512 => {
            return damaged("it does not begin as a SQLite database does");
        }
        _ => {}
    }

    let is_of_another = !log.stamps.is_empty() && !log.stamps.contains(&header.stamp());
    if is_of_another || (header.is_backup() && !log.is_empty) {
        return Err(Error::Setup(format!(
            "{log} belongs to another database than {name}, as when a backup is copied over the \
             files of a server that crashed. Nothing was changed. To use {name} as it is, delete \
             {log} and {index}",
            log = log_path.display(),
            index = beside(database, "-shm").display(),
        )));
    }

    // A checkpoint that was cut short leaves the file shorter than it says, and the rest in the log.
    let size = header.page_size();
    let mut absent = length / size + 1..=header.pages();
    if length < size
        || absent.any(|page| page != LOCK_BYTE / size + 1 && !log.pages.contains(&page))
    {
        return damaged("its end is missing");
    }
    Ok(if header.is_backup() { Found::Backup } else { Found::Served })
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The start of page 1.
struct Header([u8; HEADER_BYTES]);

impl Header {
    fn page_size(&self) -> u64 {
        match u16::from_be_bytes([self.0[16], self.0[17]]) {
            1 => 1 << 16,
            size => size.into(),
        }
    }

    fn is_backup(&self) -> bool {
        self.0[18] == 1
    }

    fn pages(&self) -> u64 {
        number(&self.0, 28)
    }

    /// `user_version`.
    fn stamp(&self) -> u64 {
        number(&self.0, 60)
    }

    /// `application_id`.
    fn stamp_before(&self) -> u64 {
        number(&self.0, 68)
    }
}

/// The header, filled up with zeros, and the file's length.
fn read_start(database: &Path) -> io::Result<(Header, u64)> {
    let mut header = Header([0; HEADER_BYTES]);
    let Some(mut file) = open(database)? else { return Ok((header, 0)) };
    fill(&mut file, &mut header.0)?;
    Ok((header, file.metadata()?.len()))
}

/// What the commits in a write-ahead log hold.
struct Log {
    is_empty: bool,
    pages: HashSet<u64>,
    /// Every stamp that its own database can have.
    stamps: HashSet<u64>,
}

impl Log {
    fn read(path: &Path) -> io::Result<Self> {
        let mut log = Self { is_empty: true, pages: HashSet::new(), stamps: HashSet::new() };
        let Some(mut file) = open(path)? else { return Ok(log) };
        let length = file.metadata()?.len();
        log.is_empty = length == 0;
        let mut head = [0; LOG_HEADER_BYTES];
        if !fill(&mut file, &mut head)? || number(&head, 8) < 512 {
            return Ok(log);
        }
        let frame_bytes = FRAME_HEADER_BYTES as u64 + number(&head, 8);
        let (mut pages, mut stamps) = (Vec::new(), Vec::new());
        for index in 0..length.saturating_sub(LOG_HEADER_BYTES as u64) / frame_bytes {
            file.seek(SeekFrom::Start(LOG_HEADER_BYTES as u64 + index * frame_bytes))?;
            let (mut frame, mut header) = ([0; FRAME_HEADER_BYTES], Header([0; HEADER_BYTES]));
            // Frames with other salts are left from before the log was last started again.
            if !fill(&mut file, &mut frame)? || frame[8..16] != head[16..24] {
                break;
            }
            let (page, ends_commit) = (number(&frame, 0), number(&frame, 4) != 0);
            pages.push(page);
            if page == 1 && fill(&mut file, &mut header.0)? {
                stamps.extend([header.stamp_before(), header.stamp()]);
            }
            if ends_commit {
                log.pages.extend(pages.drain(..));
                log.stamps.extend(stamps.drain(..));
            }
        }
        Ok(log)
    }
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    }
}

/// False if the file ends first.
fn fill(file: &mut File, bytes: &mut [u8]) -> io::Result<bool> {
    match file.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| true),
    }
}

fn number(bytes: &[u8], at: usize) -> u64 {
    bytes[at..at + 4].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
