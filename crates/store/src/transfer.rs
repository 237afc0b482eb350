//! Copies a SQLite installation into PostgreSQL.
//!
//! Tables, columns and sequences all come from the databases' catalogues, so a later migration
//! cannot add one that the copy forgets. The copy is one transaction: all of it arrives, or none.

use std::path::Path;

use crate::{
    DEFAULT_TENANT, Error, Location, Result, Session, Store, Tx,
    purpose::Purpose,
    session::Database,
    sql::{Driver, Row, Value, select_arrays},
};

/// A chunk ends at whichever comes first, which bounds memory however large the bodies are.
const CHUNK_ROWS: usize = 2000;
const CHUNK_BYTES: usize = 8 << 20;

/// Copies every table, and returns the name and the number of rows of each.
///
/// No server may be running on either side, and PostgreSQL must hold no data of Hookgate's.
/// `progress` is told how many rows have been copied, and how many there are.
pub async fn transfer(
    sqlite: &Path,
    postgres_url: &str,
    progress: impl Fn(u64, u64) + Send + 'static,
) -> Result<Vec<(String, u64)>> {
    // Opening both brings them to the same schema, and keeps a server out of the data folder.
    let source = Store::open(&Location::Sqlite(sqlite.into())).await?;
    let copied = async {
        let target = Store::open(&Location::Postgres(postgres_url.into())).await?;
        let mut reader = Session::new(Database::Sqlite(sqlite.into()));
        let copy =
            move |to: &Tx| reader.transaction(Purpose::Browse, |from| copy(from, to, progress));
        let copied = target.upkeep(copy).await;
        target.close().await;
        copied
    };
    let copied = copied.await;
    source.close().await;
    copied
}

fn copy(from: &Tx, to: &Tx, progress: impl Fn(u64, u64)) -> Result<Vec<(String, u64)>> {
    let tables = Table::all(from, to)?;
    make_room(to, &tables)?;
    let (mut done, total) = (0, tables.iter().map(|table| table.rows).sum());
    progress(done, total);
    for table in &tables {
        table.copy(from, to, |rows| {
            done += rows;
            progress(done, total);
        })?;
        let (name, arrived) = (&table.name, count(to, &table.name)?);
        if arrived != table.rows {
            let rows = table.rows;
            return Err(Error::Fault(format!("{arrived} of the {rows} rows of {name} arrived")));
        }
        to.script(&format!("ANALYZE {name}"))?;
    }
    continue_numbering(from, to)?;
    to.record_origin()?;
    Ok(tables.into_iter().map(|table| (table.name, table.rows)).collect())
}

/// Removes what merely opening a store leaves in it, and refuses to remove anything else.
fn make_room(to: &Tx, tables: &[Table]) -> Result<()> {
    if to.has_live_nodes()? {
        return Err(Error::Setup("a Hookgate is running on that PostgreSQL: stop it first".into()));
    }
    for Table { name, .. } in tables {
        to.script(&format!("LOCK TABLE {name} IN EXCLUSIVE MODE"))?;
    }
    to.script("DELETE FROM meta")?;
    to.execute("DELETE FROM tenants WHERE tenant_id = ?1", &params![DEFAULT_TENANT])?;
    for Table { name, .. } in tables {
        if to.execute(&format!("SELECT FROM {name} LIMIT 1"), &[])? > 0 {
            return Err(Error::Setup(format!(
                "that PostgreSQL already holds an installation (hookgate.{name} has rows): use an empty database"
            )));
        }
    }
    Ok(())
}

/// Makes new ids follow the old ones, including those of rows that are gone.
fn continue_numbering(from: &Tx, to: &Tx) -> Result<()> {
    let sequences: Vec<(String, i64)> =
        from.all("SELECT name, last FROM sequences", &[], |row| Ok((row.take()?, row.take()?)))?;
    for (name, last) in &sequences {
        to.execute("SELECT setval(?1::text::regclass, ?2, false)", &params![name, last + 1])?;
    }
    let identities: Vec<(String, String)> = to.all(
        "SELECT table_name::text, column_name::text FROM information_schema.columns
         WHERE table_schema = 'hookgate' AND is_identity = 'YES'",
        &[],
        |row| Ok((row.take()?, row.take()?)),
    )?;
    for (table, column) in identities {
        // With no rows the maximum is NULL, and the sequence stays as it is.
        to.script(&format!(
            "SELECT setval(pg_get_serial_sequence('{table}', '{column}'), max({column})) FROM {table}"
        ))?;
    }
    Ok(())
}

fn count(tx: &Tx, table: &str) -> Result<u64> {
    Ok(tx.number(&format!("SELECT count(*) FROM {table}"), &[])?.unwrap_or(0) as u64)
}

struct Table {
    name: String,
    /// Each with its PostgreSQL type.
    columns: Vec<(String, String)>,
    rows: u64,
}

impl Table {
    /// All but the two that describe the database itself.
    fn all(from: &Tx, to: &Tx) -> Result<Vec<Self>> {
        let names = "SELECT name FROM sqlite_schema WHERE type = 'table'
                     AND name NOT IN ('migrations', 'sequences') AND name NOT GLOB 'sqlite_*'";
        let names = from.all(names, &[], |row| row.take())?;
        names.into_iter().map(|name| Self::describe(name, from, to)).collect()
    }

    fn describe(name: String, from: &Tx, to: &Tx) -> Result<Self> {
        let kind_of = "SELECT data_type::text FROM information_schema.columns
                       WHERE table_schema = 'hookgate' AND table_name::text = ?1 AND column_name::text = ?2";
        let columns =
            from.all("SELECT name FROM pragma_table_info(?1)", &params![&name], |row| {
                let column: String = row.take()?;
                match to.first(kind_of, &params![&name, &column], |row| row.take())? {
                    Some(kind) => Ok((column, kind)),
                    None => {
                        Err(Error::Setup(format!("PostgreSQL has no place for {name}.{column}")))
                    }
                }
            })?;
        Ok(Self { rows: count(from, &name)?, name, columns })
    }

    fn copy(&self, from: &Tx, to: &Tx, mut copied: impl FnMut(u64)) -> Result<()> {
        let Driver::Sqlite(source) = from.0 else {
            return Err(Error::Fault("only SQLite can be copied from".into()));
        };
        let names: Vec<_> = self.columns.iter().map(|(name, _)| name.as_str()).collect();
        let arrays = select_arrays(self.columns.iter().map(|(_, kind)| kind.as_str()));
        let (table, names) = (&self.name, names.join(", "));
        let insert = format!("INSERT INTO {table} ({names}) {arrays}");
        let mut write = |rows: &[Vec<Cell>]| {
            let column = |index| {
                Value::List(rows.iter().map(|row: &Vec<_>| Cell::value(&row[index])).collect())
            };
            let columns: Vec<_> = (0..self.columns.len()).map(column).collect();
            to.execute(&insert, &columns).map(|rows| copied(rows as u64))
        };

        let (mut chunk, mut bytes) = (Vec::new(), 0);
        source.query(&format!("SELECT {names} FROM {table}"), &[], &mut |mut row| {
            let cells = self.columns.iter().map(|(_, kind)| Cell::take(&mut row, kind));
            let cells = cells.collect::<Result<Vec<_>>>()?;
            bytes += cells.iter().map(Cell::size).sum::<usize>();
            chunk.push(cells);
            if chunk.len() >= CHUNK_ROWS || bytes >= CHUNK_BYTES {
                write(&std::mem::take(&mut chunk))?;
                bytes = 0;
            }
            Ok(())
        })?;
        write(&chunk)
    }
}

/// A value that outlives the row it was read from.
enum Cell {
    Bool(Option<bool>),
    Int(Option<i64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

impl Cell {
    fn take(row: &mut Row, kind: &str) -> Result<Self> {
        match kind {
            "boolean" => row.take().map(Self::Bool),
            "bigint" => row.take().map(Self::Int),
            "text" => row.take().map(Self::Text),
            "bytea" => row.take().map(Self::Blob),
            _ => Err(Error::Fault(format!("a column of type {kind} cannot be copied"))),
        }
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Text(text) => text.into(),
            Self::Blob(bytes) => bytes.as_ref().into(),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Blob(Some(bytes)) => bytes.len(),
            _ => size_of::<i64>(),
        }
    }
}
