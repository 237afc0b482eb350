//! A consistent copy of a SQLite database that a server may be writing to.

use std::{path::Path, sync::OnceLock, time::Duration};

use crate::{
    Error, Result, Tx,
    sql::Driver,
    sqlite::{Connection, inspect},
};

/// Writes one snapshot of `database` into `copy`, which must be absent or empty. If the copy is
/// sound, it returns what `read` finds in it.
///
/// It reads on a connection of its own and takes no lock that a writer waits for. This process must
/// not have `database` open.
pub fn back_up<T, E: From<Error>>(
    database: &Path,
    copy: &Path,
    read: impl FnOnce(&Tx) -> Result<T, E>,
) -> Result<T, E> {
    // A running server may finish a checkpoint between the looks at the two files.
    inspect(database).or_else(|_| {
        std::thread::sleep(Duration::from_millis(250));
        inspect(database)
    })?;
    let name = copy
        .to_str()
        .ok_or_else(|| Error::Setup(format!("the path {} is not UTF-8", copy.display())))?;
    Connection::read_only(database)?.execute("VACUUM INTO ?1", &params![name])?;

    let connection = Connection::read_only(copy)?;
    let no_key = OnceLock::new();
    let tx = Tx(Driver::Sqlite(&connection), &no_key);
    let verdict: Option<String> = tx.first("PRAGMA quick_check(1)", &[], |row| row.take())?;
    if let Some(fault) = verdict.filter(|verdict| verdict != "ok") {
        return Err(Error::Damaged(fault).into());
    }
    if tx.number("SELECT 1 FROM sqlite_schema WHERE name = 'meta'", &[])?.is_none() {
        return Err(Error::Setup(format!("{} holds no installation", database.display())).into());
    }
    read(&tx)
}
