//! Single values that belong to the whole installation, and the resealing of all secrets.

use crate::{Error, Result, Tx};

impl Tx<'_> {
    pub fn meta(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.first("SELECT value FROM meta WHERE name = ?1", &params![name], |row| row.take())
    }

    pub fn set_meta(&self, name: &str, value: &[u8]) -> Result<()> {
        let sql = "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE meta.value <> ?2";
        self.execute(sql, &params![name, value]).map(drop)
    }

    /// Fails if the database is away, or is a standby that cannot write.
    pub fn ping(&self) -> Result<()> {
        if !self.is_sqlite() && self.execute("SELECT WHERE pg_is_in_recovery()", &[])? > 0 {
            return Err(Error::Unavailable("PostgreSQL is a read-only standby".into()));
        }
        Ok(())
    }

    /// Writes enough that a disk with a few free blocks does not pass for a healthy one.
    pub(crate) fn test_write(&self) -> Result<()> {
        let filler: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(256 << 10).collect();
        self.set_meta("write_test", &filler)
    }

    /// Passes every sealed value through `reseal`, and returns how many endpoints and sources had one.
    pub fn reseal<E: From<Error>>(
        &self,
        reseal: impl Fn(&str, &[u8]) -> Result<Vec<u8>, E>,
    ) -> Result<usize, E> {
        self.reseal_endpoint_versions(&reseal)?;
        let mut count = 0;
        for table in ["endpoints", "sources"] {
            let sql = format!("SELECT id, tenant_id, sealed FROM {table}");
            let rows: Vec<(i64, String, Vec<u8>)> =
                self.all(&sql, &[], |r| Ok((r.take()?, r.take()?, r.take()?)))?;
            for (row, tenant_id, sealed) in &rows {
                let resealed = reseal(tenant_id, sealed)?;
                self.execute(
                    &format!("UPDATE {table} SET sealed = ?2 WHERE id = ?1"),
                    &params![*row, &resealed],
                )?;
            }
            count += rows.len();
        }
        Ok(count)
    }
}
