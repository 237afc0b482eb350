//! Ending what an inactive endpoint has pending, and finding it again for a backfill.

use std::collections::HashSet;

use crate::{
    EndpointRecord, Millis, NewDeadLetter, NewTask, Origin, Queued, Result, TaskKind, TaskRecord,
    Tx, sql::Lock,
};

const ACTIVATIONS_KEPT: usize = 100;

/// A delivery that a deactivation cancelled.
pub struct Interrupted {
    pub delivery: i64,
    pub origin: Origin,
    pub deactivated_at: Millis,
}

impl Tx<'_> {
    /// Starts the task that ends what the inactive endpoint has pending.
    pub fn start_deactivation(
        &self,
        tenant_id: &str,
        endpoint: i64,
        now: Millis,
    ) -> Result<TaskRecord> {
        self.outdate_routes(tenant_id)?;
        let kind = TaskKind::DeactivateEndpoint;
        self.start_task(NewTask { tenant_id, kind, subject: Some(endpoint), arguments: None }, now)
    }

    /// Ends up to `limit` of an inactive endpoint's pending deliveries: as dead letters if Hookgate
    /// deactivated it, and otherwise as cancelled. Returns how many it found.
    pub fn end_pending(&self, endpoint: i64, limit: usize, now: Millis) -> Result<usize> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let Some(EndpointRecord { active: false, tenant_id, disabled_reason, .. }) =
            self.endpoints(&[endpoint])?.pop()
        else {
            return Ok(0);
        };
        // Held rows first, so that none is let go only to be ended.
        let mut pending: Vec<(i64, i64, Option<i64>)> = Vec::new();
        for held in [true, false] {
            let sql = "SELECT delivery, spent, (SELECT http_status FROM attempts a
                           WHERE a.delivery = q.delivery AND a.round = q.round AND a.number = q.tries)
                       FROM queue q WHERE held = ?1 AND endpoint = ?2 ORDER BY due_at LIMIT ?3";
            let params = params![held, endpoint, limit - pending.len()];
            pending
                .extend(self.all(sql, &params, |row| Ok((row.take()?, row.take()?, row.take()?)))?);
        }
        let rows: Vec<i64> = pending.iter().map(|(delivery, ..)| *delivery).collect();
        let removed = self.dequeue(&rows, None, &mut Queued::default())?;
        let Some(reason) = disabled_reason else {
            let sql = "UPDATE deliveries SET ended_as = 'cancelled', deactivated_at = ?2 WHERE id = ANY(?1)";
            return self.execute(sql, &params![&removed, now]).map(|_| rows.len());
        };
        let removed = HashSet::<i64>::from_iter(removed);
        let last_error = &format!("The endpoint was deactivated: {reason}");
        let dead = pending.iter().filter(|(delivery, ..)| removed.contains(delivery)).map(
            |&(delivery, attempts, last_http_status)| NewDeadLetter {
                tenant_id: &tenant_id,
                endpoint,
                delivery,
                attempts,
                last_error,
                last_http_status,
            },
        );
        self.insert_dead_letters(&dead.collect::<Vec<_>>(), now)?;
        Ok(rows.len())
    }

    /// Notes that an inactive endpoint is active again.
    pub fn record_activation(&self, endpoint: i64, now: Millis) -> Result<()> {
        let sql = "INSERT INTO activations VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.execute(sql, &params![endpoint, now])?;
        let sql = "DELETE FROM activations WHERE endpoint = ?1 AND created_at <= (
                       SELECT created_at FROM activations WHERE endpoint = ?1 ORDER BY created_at DESC LIMIT 1 OFFSET ?2)";
        self.execute(sql, &params![endpoint, ACTIVATIONS_KEPT]).map(drop)
    }

    pub fn last_activation_before(&self, endpoint: i64, time: Millis) -> Result<Option<Millis>> {
        let sql = "SELECT max(created_at) FROM activations WHERE endpoint = ?1 AND created_at < ?2";
        self.number(sql, &params![endpoint, time])
    }

    /// Up to `limit` of the endpoint's, in the order of their rows.
    pub fn interrupted_deliveries(
        &self,
        endpoint: i64,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Interrupted>> {
        let sql = "SELECT id, message, event, deactivated_at FROM deliveries
                   WHERE endpoint = ?1 AND deactivated_at IS NOT NULL AND id > ?2 ORDER BY id LIMIT ?3";
        self.all(sql, &params![endpoint, after, limit], |row| {
            let (delivery, origin) = (row.take()?, Origin::read(row)?);
            Ok(Interrupted { delivery, origin, deactivated_at: row.take()? })
        })
    }
}
