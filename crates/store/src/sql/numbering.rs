//! Drawing row numbers from sequences.

use super::{Driver, Sequence, Tx};
use crate::{Error, Result};

impl Tx<'_> {
    /// `count` new row numbers, ascending.
    pub(crate) fn next_rows(&self, sequence: Sequence, count: usize) -> Result<Vec<i64>> {
        Ok(self.next_rows_and(sequence, count, || Ok(()))?.0)
    }

    /// The same, in one round trip with the first statement of `read`.
    pub(crate) fn next_rows_and<T>(
        &self,
        sequence: Sequence,
        count: usize,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<(Vec<i64>, T)> {
        let (name, count) = (sequence.name(), count as i64);
        let missing = || Error::Fault(format!("there is no sequence {name}"));
        match self.0 {
            _ if count == 0 => Ok((Vec::new(), read()?)),
            Driver::Sqlite(_) => {
                let advance = "UPDATE sequences SET last = last + ?2 WHERE name = ?1";
                self.execute(advance, &params![name, count])?;
                let last =
                    self.number("SELECT last FROM sequences WHERE name = ?1", &params![name])?;
                let last = last.ok_or_else(missing)?;
                Ok(((last - count + 1..=last).collect(), read()?))
            }
            Driver::Postgres(connection) => {
                let sql = format!("SELECT nextval('{name}') FROM generate_series(1, ?1::bigint)");
                let rows = connection.defer_numbers(&sql, count)?;
                let value = read()?;
                connection.flush()?;
                Ok((rows.get().cloned().ok_or_else(missing)?, value))
            }
        }
    }

    /// For rows that are made one at a time. They commit in the order of their numbers even when
    /// several tenants make one at once, so a list across tenants never passes over one.
    pub(crate) fn next_row(&self, sequence: Sequence) -> Result<i64> {
        self.lock_numbering(sequence)?;
        Ok(self.next_rows(sequence, 1)?[0])
    }

    /// Keeps [`Self::next_row`] waiting in other transactions, until this one ends.
    pub(crate) fn lock_numbering(&self, sequence: Sequence) -> Result<()> {
        match self.0 {
            Driver::Sqlite(_) => Ok(()),
            Driver::Postgres(connection) => connection.lock_numbering(sequence),
        }
    }

    /// On PostgreSQL, a sequence is read as it is now, whatever the snapshot.
    pub(crate) fn last_drawn(&self, sequence: Sequence) -> Result<i64> {
        let name = sequence.name();
        let sql = match self.0 {
            Driver::Sqlite(_) => format!("SELECT last FROM sequences WHERE name = '{name}'"),
            Driver::Postgres(_) => format!("SELECT last_value - (NOT is_called)::int FROM {name}"),
        };
        Ok(self.number(&sql, &[])?.unwrap_or(0))
    }

    /// Makes new numbers follow `last`. PostgreSQL cannot undo this, so it should come last in its
    /// transaction, and nobody else may be drawing.
    pub(crate) fn skip_through(&self, sequence: Sequence, last: i64) -> Result<()> {
        let name = sequence.name();
        let sql = match self.0 {
            Driver::Sqlite(_) => format!("UPDATE sequences SET last = ?1 WHERE name = '{name}'"),
            Driver::Postgres(_) => format!("SELECT setval('{name}', ?1)"),
        };
        self.execute(&sql, &params![last]).map(drop)
    }
}
