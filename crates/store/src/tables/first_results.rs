//! What a request with an idempotency key brought about, so that a repeat gets the same reply.

use crate::{Digest, Millis, Result, Tx};

pub struct FirstResult<'a> {
    pub digest: &'a Digest,
    pub tenant_id: &'a str,
    /// The id of what the request made or changed, so that erasing that also erases this.
    pub subject: &'a str,
    pub sealed: &'a [u8],
}

impl Tx<'_> {
    pub fn first_result(&self, digest: &Digest, since: Millis) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT sealed FROM first_results WHERE digest = ?1 AND created_at >= ?2";
        self.first(sql, &params![digest, since], |row| row.take())
    }

    /// It replaces one under the same digest that has run out.
    pub fn save_first_result(&self, result: FirstResult, now: Millis) -> Result<()> {
        let FirstResult { digest, tenant_id, subject, sealed } = result;
        let sql = "INSERT INTO first_results VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (digest) DO UPDATE SET tenant_id = ?2, subject = ?3, sealed = ?4, created_at = ?5";
        self.execute(sql, &params![digest, tenant_id, subject, sealed, now]).map(drop)
    }

    pub(super) fn forget_first_results(&self, tenant_id: &str, subject: &str) -> Result<()> {
        let sql = "DELETE FROM first_results WHERE tenant_id = ?1 AND subject = ?2";
        self.execute(sql, &params![tenant_id, subject]).map(drop)
    }

    /// Deletes up to `limit` from before `cutoff`, and says whether there were any.
    pub fn expire_first_results(&self, cutoff: Millis, limit: usize) -> Result<bool> {
        let sql = "DELETE FROM first_results WHERE digest IN
                       (SELECT digest FROM first_results WHERE created_at < ?1 LIMIT ?2)";
        Ok(self.execute(sql, &params![cutoff, limit])? > 0)
    }
}
