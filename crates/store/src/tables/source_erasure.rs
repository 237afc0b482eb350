//! Erasing a source. Its events and its forwarding endpoints go as any others do.

use crate::{Result, SourceRecord, Tx};

impl Tx<'_> {
    /// Hides the source and frees its slug at once.
    pub fn begin_erasing_source(&self, source: &SourceRecord) -> Result<()> {
        let sql = "UPDATE sources SET erasing = TRUE, active = FALSE, slug = NULL WHERE id = ?1";
        self.execute(sql, &params![source.id])?;
        self.execute("DELETE FROM failing_sources WHERE source = ?1", &params![source.id])?;
        self.forget_first_results(&source.tenant_id, &format!("source {}", source.id))?;
        self.outdate_routes(&source.tenant_id)
    }

    /// Once its events are gone, erases a portion of what is left. True when that was all.
    pub fn finish_erasing_source(&self, source: i64, limit: usize) -> Result<bool> {
        // Each of its endpoints has a task of its own.
        let sql = "SELECT id FROM endpoints
                   WHERE tenant_id = (SELECT tenant_id FROM sources WHERE id = ?1) AND source = ?1 LIMIT 1";
        if self.erase_receipts(source, limit)?
            || !self.shrink_held(Some(source), 0)?
            || self.number(sql, &params![source])?.is_some()
        {
            return Ok(false);
        }
        for table in ["rejections", "failing_sources", "reserved_event_ids"] {
            self.execute(&format!("DELETE FROM {table} WHERE source = ?1"), &params![source])?;
        }
        self.overwrite_at_commit();
        self.execute("DELETE FROM sources WHERE id = ?1", &params![source]).map(|_| true)
    }

    /// Says whether there were any.
    pub(super) fn erase_receipts(&self, source: i64, limit: usize) -> Result<bool> {
        let sql = "DELETE FROM receipts WHERE source = ?1
                   AND digest IN (SELECT digest FROM receipts WHERE source = ?1 LIMIT ?2)";
        Ok(self.execute(sql, &params![source, limit])? > 0)
    }
}
