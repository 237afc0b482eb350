//! Versioned migrations. They run in one transaction, so an interrupted start leaves no trace.

mod payloads;

use std::cmp::Ordering;

use crate::{
    Error, Result, Tx,
    schema::{MIGRATIONS, SCHEMA},
};

const OLDEST_POSTGRES: i64 = 15;

impl Tx<'_> {
    pub(crate) fn migrate(&self) -> Result<()> {
        if !self.is_sqlite() {
            self.prepare_postgres()?;
        }
        self.script("CREATE TABLE IF NOT EXISTS migrations (version bigint PRIMARY KEY)")?;
        let found = self.schema()?;
        if found > SCHEMA {
            return Err(newer_schema(found));
        }
        if found < SCHEMA {
            self.migrate_from(found)?;
        }
        self.create_default_tenant()
    }

    /// For a running node: the reason why it cannot go on, if the schema is no longer its own.
    pub fn schema_mismatch(&self) -> Result<Option<Error>> {
        let found = self.schema()?;
        Ok(match found.cmp(&SCHEMA) {
            Ordering::Equal => None,
            Ordering::Greater => Some(newer_schema(found)),
            Ordering::Less => Some(Error::Setup(format!(
                "the database has gone back to schema {found}, as after a restore: start this node again"
            ))),
        })
    }

    fn schema(&self) -> Result<usize> {
        Ok(self.number("SELECT max(version) FROM migrations", &[])?.unwrap_or(0) as usize)
    }

    fn migrate_from(&self, found: usize) -> Result<()> {
        if !self.is_sqlite() && found > 0 {
            self.stop_earlier_nodes()?;
        }
        for (index, (sqlite, postgres)) in MIGRATIONS.iter().enumerate().skip(found) {
            self.script(if self.is_sqlite() { sqlite } else { postgres })?;
            if self.is_sqlite() && index + 1 == payloads::STEP {
                payloads::move_all(self)?;
            }
            self.execute("INSERT INTO migrations VALUES (?1)", &params![index + 1])?;
        }
        if self.is_sqlite() { Ok(()) } else { self.refuse_nodes_before(SCHEMA) }
    }

    fn prepare_postgres(&self) -> Result<()> {
        let version =
            self.number("SELECT current_setting('server_version_num')::bigint / 10000", &[])?;
        if version < Some(OLDEST_POSTGRES) {
            return Err(Error::Setup(format!(
                "Hookgate needs PostgreSQL {OLDEST_POSTGRES} or later"
            )));
        }
        // SQL_ASCII converts nothing, so it keeps UTF-8 whole too.
        let whole = "SELECT WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')";
        if self.execute(whole, &[])? == 0 {
            return Err(Error::Setup("Hookgate needs a database whose encoding is UTF8".into()));
        }
        // IF NOT EXISTS would demand the right to create schemas even from one that is there.
        if self.execute("SELECT FROM pg_namespace WHERE nspname = 'hookgate'", &[])? == 0 {
            self.script("CREATE SCHEMA hookgate")?;
        }
        Ok(())
    }
}

fn newer_schema(found: usize) -> Error {
    Error::Setup(format!(
        "the database is from a newer version of Hookgate (schema {found}; this one knows {SCHEMA}): upgrade Hookgate"
    ))
}
