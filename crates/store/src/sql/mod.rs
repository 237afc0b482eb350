//! One way to run a statement on either database.
//!
//! Statements are written with `?1` placeholders in the SQL that both understand, and with two
//! PostgreSQL forms that the SQLite driver rewrites: `= ANY(?1)` and `FOR KEY SHARE`.

macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::sql::Value::from($value)),*] };
}

mod backdated;
mod clock;
mod numbering;
mod objects;
mod page;
mod search;
mod value;

use std::sync::OnceLock;

pub(crate) use objects::{Insert, Lock, Sequence};
pub(crate) use page::{Dating, Scan, Select};
pub use page::{Listing, Page};
pub(crate) use search::search_text;
pub(crate) use value::{Row, Value};

use crate::{PayloadKey, Result, postgres, sqlite};

/// An open transaction. The crate's queries are its methods.
pub struct Tx<'c>(pub(crate) Driver<'c>, pub(crate) &'c OnceLock<PayloadKey>);

#[derive(Clone, Copy)]
pub(crate) enum Driver<'c> {
    Sqlite(&'c sqlite::Connection),
    Postgres(&'c postgres::Connection),
}

/// A set of row numbers, as the first and last of each unbroken run.
pub(crate) struct Runs(Vec<(i64, i64)>);

impl FromIterator<i64> for Runs {
    fn from_iter<I: IntoIterator<Item = i64>>(rows: I) -> Self {
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable();
        Self(rows.chunk_by(|a, b| b - a <= 1).map(|run| (run[0], run[run.len() - 1])).collect())
    }
}

/// PostgreSQL's way to take many rows at once: each column is one parameter, an array of its type.
pub(crate) fn select_arrays<'a>(types: impl IntoIterator<Item = &'a str>) -> String {
    let arrays = types.into_iter().zip(1..).map(|(kind, n)| format!("unnest(?{n}::{kind}[])"));
    format!("SELECT {}", Vec::from_iter(arrays).join(", "))
}

fn by_column<'v, const N: usize>(rows: impl Iterator<Item = [Value<'v>; N]>) -> [Value<'v>; N] {
    let mut columns = std::array::from_fn(|_| Vec::with_capacity(rows.size_hint().0));
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    columns.map(Value::List)
}

impl Tx<'_> {
    pub(crate) fn is_sqlite(&self) -> bool {
        matches!(self.0, Driver::Sqlite(_))
    }

    /// On SQLite, leaves no copy on disk of what this transaction and those before it deleted.
    pub(crate) fn overwrite_at_commit(&self) {
        if let Driver::Sqlite(connection) = self.0 {
            connection.overwrite_at_commit();
        }
    }

    /// For a write that adds much. On SQLite, it fails while the disk is nearly full.
    pub(crate) fn keep_reserve(&self) -> Result<()> {
        match self.0 {
            Driver::Sqlite(connection) => connection.keep_reserve(),
            Driver::Postgres(_) => Ok(()),
        }
    }

    /// Returns how many rows changed.
    pub(crate) fn execute(&self, sql: &str, params: &[Value]) -> Result<usize> {
        match self.0 {
            Driver::Sqlite(connection) => connection.execute(sql, params),
            Driver::Postgres(connection) => connection.execute(sql, params),
        }
    }

    pub(crate) fn script(&self, sql: &str) -> Result<()> {
        match self.0 {
            Driver::Sqlite(connection) => connection.script(sql),
            Driver::Postgres(connection) => connection.script(sql),
        }
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: &[Value],
        mut read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut each = |mut row: Row| read(&mut row).map(|item| items.push(item));
        match self.0 {
            Driver::Sqlite(connection) => connection.query(sql, params, &mut each)?,
            Driver::Postgres(connection) => connection.query(sql, params, &mut each)?,
        }
        Ok(items)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: &[Value],
        read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.into_iter().next())
    }

    /// The first column of each row.
    pub(crate) fn numbers(&self, sql: &str, params: &[Value]) -> Result<Vec<i64>> {
        self.all(sql, params, |row| row.take())
    }

    /// The first column of the first row, unless it is NULL.
    pub(crate) fn number(&self, sql: &str, params: &[Value]) -> Result<Option<i64>> {
        Ok(self.first(sql, params, |row| row.take())?.flatten())
    }

    /// For a query of row numbers and sizes: the first rows, until their sizes reach `limit`.
    pub(crate) fn rows_that_fit(
        &self,
        sql: &str,
        params: &[Value],
        limit: usize,
    ) -> Result<Vec<i64>> {
        let rows: Vec<(i64, i64)> = self.all(sql, params, |row| Ok((row.take()?, row.take()?)))?;
        let mut total = 0;
        let fitting = rows.into_iter().take_while(|(_, size)| {
            total += size;
            total - size < limit as i64
        });
        Ok(fitting.map(|(row, _)| row).collect())
    }

    /// Inserts many rows in the way that is fastest for the database. On PostgreSQL, a refusal
    /// comes from the next statement or the commit.
    pub(crate) fn insert<'v, const N: usize>(
        &self,
        into: &Insert<N>,
        rows: impl IntoIterator<Item = [Value<'v>; N]>,
    ) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        match self.0 {
            Driver::Sqlite(connection) => connection.insert(into, rows),
            Driver::Postgres(connection) => {
                let arrays = select_arrays(into.columns.map(|(_, kind)| kind));
                let sql = format!(
                    "INSERT INTO {} ({}) {arrays}{}",
                    into.table,
                    into.names(),
                    into.tail()
                );
                connection.defer(&sql, &by_column(rows))
            }
        }
    }

    /// Deletes where `column` is one of `rows`, with one step in its index for each unbroken run.
    pub(crate) fn delete(&self, table: &str, column: &str, rows: &Runs) -> Result<()> {
        match self.0 {
            _ if rows.0.is_empty() => Ok(()),
            Driver::Sqlite(connection) => connection.execute_each(
                &format!("DELETE FROM {table} WHERE {column} BETWEEN ?1 AND ?2"),
                rows.0.iter().map(|&(first, last)| params![first, last]),
            ),
            Driver::Postgres(connection) => {
                let sql = format!(
                    "DELETE FROM {table} USING unnest(?1::bigint[], ?2::bigint[]) AS run (first, last)
                     WHERE {column} BETWEEN run.first AND run.last"
                );
                let (firsts, lasts): (Vec<i64>, Vec<i64>) = rows.0.iter().copied().unzip();
                connection.defer(&sql, &params![&firsts, &lasts])
            }
        }
    }

    /// Takes the locks until the transaction ends, always in one order, to avoid deadlock.
    pub(crate) fn lock(&self, locks: impl IntoIterator<Item = Lock>) -> Result<()> {
        let Driver::Postgres(connection) = self.0 else { return Ok(()) };
        connection.lock(locks.into_iter().collect())
    }
}
