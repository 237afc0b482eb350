//! Lending a poll endpoint's deliveries to its workers.
//!
//! A lease only moves a row's due time to the end of the lease. So the row stays on the queue until
//! it is acknowledged, it keeps its ordering key held, and no crash can lose it.

use crate::{Job, Millis, Result, Tx, sql::Lock};

/// A pending delivery of a poll endpoint.
pub struct Lease {
    pub job: Job,
    /// `None` unless a worker has it.
    pub leased_at: Option<Millis>,
}

impl Tx<'_> {
    /// Keeps the intake from changing which delivery is the first of its ordering key.
    pub fn lock_queue_of(&self, endpoint: i64) -> Result<()> {
        self.lock([Lock::Endpoint(endpoint)])
    }

    /// Those of the deliveries that the endpoint has pending.
    pub fn leases(&self, endpoint: i64, deliveries: &[i64]) -> Result<Vec<Lease>> {
        if deliveries.is_empty() {
            return Ok(Vec::new());
        }
        self.read_leases("delivery = ANY(?2) AND endpoint + 0 = ?1", &params![endpoint, deliveries])
    }

    /// Up to `limit` that are due, earliest first. That includes those whose lease has run out.
    pub fn due_leases(&self, endpoint: i64, limit: usize, now: Millis) -> Result<Vec<Lease>> {
        let due =
            "held = FALSE AND endpoint = ?1 AND due_at <= ?2 ORDER BY due_at, delivery LIMIT ?3";
        self.read_leases(due, &params![endpoint, now, limit])
    }

    /// Up to `limit` leases that have run out, each as its endpoint and its delivery.
    pub fn expired_leases(&self, limit: usize, now: Millis) -> Result<Vec<(i64, i64)>> {
        let sql =
            "SELECT endpoint, delivery FROM queue WHERE leased_at IS NOT NULL AND due_at <= ?1
                   ORDER BY due_at LIMIT ?2";
        self.all(sql, &params![now, limit], |row| Ok((row.take()?, row.take()?)))
    }

    pub fn lease(&self, deliveries: &[i64], now: Millis, until: Millis) -> Result<()> {
        let sql = "UPDATE queue SET leased_at = ?2, due_at = ?3 WHERE delivery = ANY(?1)";
        self.execute(sql, &params![deliveries, now, until]).map(drop)
    }

    /// Those of the endpoints that are not paused, and have something due.
    pub fn endpoints_with_work(&self, endpoints: &[i64], now: Millis) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM endpoints e WHERE id = ANY(?1) AND NOT paused
                   AND (SELECT due_at FROM queue WHERE held = FALSE AND endpoint = e.id ORDER BY due_at LIMIT 1) <= ?2";
        self.numbers(sql, &params![endpoints, now])
    }

    fn read_leases(&self, condition: &str, params: &[crate::sql::Value]) -> Result<Vec<Lease>> {
        let sql = format!(
            "SELECT {}, q.leased_at FROM (SELECT * FROM queue WHERE {condition}) q JOIN deliveries d ON d.id = q.delivery",
            Job::COLUMNS
        );
        let mut found = self
            .all(&sql, params, |row| Ok(Lease { job: Job::read(row)?, leased_at: row.take()? }))?;
        found.sort_by_key(|lease| (lease.job.due_at, lease.job.delivery.row));
        Ok(found)
    }
}
