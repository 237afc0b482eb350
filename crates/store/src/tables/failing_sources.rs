//! The sources that have refused all of their recent requests.

use crate::{Millis, Result, Tx};

#[derive(Debug, Clone)]
pub struct SourceFailure {
    /// Of a recent refusal.
    pub reason: String,
    pub since: Millis,
}

impl Tx<'_> {
    pub fn source_failure(&self, source: i64) -> Result<Option<SourceFailure>> {
        let sql = "SELECT reason, created_at FROM failing_sources WHERE source = ?1";
        self.first(sql, &params![source], |row| {
            Ok(SourceFailure { reason: row.take()?, since: row.take()? })
        })
    }

    /// A source that is already failing keeps its `since`, and takes the new reason.
    pub fn save_source_failure(&self, source: i64, failure: &SourceFailure) -> Result<()> {
        let sql = "INSERT INTO failing_sources VALUES (?1, ?2, ?3)
                   ON CONFLICT (source) DO UPDATE SET reason = ?2 WHERE failing_sources.reason <> ?2";
        self.execute(sql, &params![source, &failure.reason, failure.since]).map(drop)
    }

    /// False if the source was not failing.
    pub fn end_source_failure(&self, source: i64) -> Result<bool> {
        Ok(self.execute("DELETE FROM failing_sources WHERE source = ?1", &params![source])? > 0)
    }

    /// The ids of the active ones, starting with the one that has failed longest.
    pub fn failing_sources(&self, tenant_id: Option<&str>) -> Result<Vec<i64>> {
        let sql = "SELECT s.id FROM failing_sources f CROSS JOIN sources s
                   WHERE s.id = f.source AND s.active AND s.tenant_id = coalesce(?1, s.tenant_id)
                   ORDER BY f.created_at";
        self.numbers(sql, &params![tenant_id])
    }
}
