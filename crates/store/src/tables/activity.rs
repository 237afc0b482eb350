//! Counts by the minute, so that charts never read the large tables.

use std::ops::{AddAssign, RangeInclusive};

use crate::{Result, Tx, sql::Value};

/// Stands for the sum of all tenants. No tenant can have this id.
pub const ALL_TENANTS: &str = "*";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Activity {
    pub published: i64,
    pub received: i64,
    /// Attempts.
    pub succeeded: i64,
    /// Attempts.
    pub failed: i64,
    pub dead: i64,
    /// Of all attempts together.
    pub duration_ms: i64,
}

impl AddAssign for Activity {
    fn add_assign(&mut self, other: Self) {
        self.published += other.published;
        self.received += other.received;
        self.succeeded += other.succeeded;
        self.failed += other.failed;
        self.dead += other.dead;
        self.duration_ms += other.duration_ms;
    }
}

impl Tx<'_> {
    pub fn add_activity(&self, tenant_id: &str, minute: i64, activity: Activity) -> Result<()> {
        let Activity { published, received, succeeded, failed, dead, duration_ms } = activity;
        let sql = "INSERT INTO activity AS a SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
                   WHERE ?1 = '*' OR EXISTS (SELECT 1 FROM tenants WHERE tenant_id = ?1 AND NOT erasing)
                   ON CONFLICT (minute, tenant_id) DO UPDATE SET
                       published = a.published + ?3, received = a.received + ?4, succeeded = a.succeeded + ?5,
                       failed = a.failed + ?6, dead = a.dead + ?7, duration_ms = a.duration_ms + ?8";
        self.execute(
            sql,
            &params![tenant_id, minute, published, received, succeeded, failed, dead, duration_ms],
        )
        .map(drop)
    }

    /// The minutes in which something happened.
    pub fn activity(
        &self,
        tenant_id: &str,
        minutes: RangeInclusive<i64>,
    ) -> Result<Vec<(i64, Activity)>> {
        let sql = "SELECT minute, published, received, succeeded, failed, dead, duration_ms
                   FROM activity WHERE minute = ANY(?2) AND tenant_id = ?1";
        self.all(sql, &params![tenant_id, Value::list(minutes)], |row| {
            let minute = row.take()?;
            let (published, received, succeeded) = (row.take()?, row.take()?, row.take()?);
            let (failed, dead, duration_ms) = (row.take()?, row.take()?, row.take()?);
            Ok((minute, Activity { published, received, succeeded, failed, dead, duration_ms }))
        })
    }

    /// Deletes the oldest minute if it is before `minute`, and says whether it did.
    pub fn expire_activity(&self, minute: i64) -> Result<bool> {
        let sql = "DELETE FROM activity WHERE minute = (SELECT min(minute) FROM activity) AND minute < ?1";
        Ok(self.execute(sql, &params![minute])? > 0)
    }
}
