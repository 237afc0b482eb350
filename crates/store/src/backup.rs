//! A consistent copy of a SQLite database that a server may be writing to.

use std::{path::Path, time::Duration};

use rusqlite::{Connection, OpenFlags};

use crate::{Error, Result};

/// Writes one snapshot of `database` into `copy`, which must be absent or empty.
///
/// It reads on a connection of its own and takes no lock that a writer waits for.
pub fn back_up(database: &Path, copy: &Path) -> Result<()> {
    let copy = copy
        .to_str()
        .ok_or_else(|| Error::Setup(format!("the path {} is not UTF-8", copy.display())))?;
    let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.execute("VACUUM INTO ?1", [copy])?;
    Ok(())
}
