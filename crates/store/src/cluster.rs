//! Which nodes are alive, and which of them sends for each endpoint. All on the database's clock.

use std::time::Duration;

use crate::{Result, Tx, sql::Driver};

const EXPIRY: &str = "clock_timestamp() + ?1::bigint * interval '1 millisecond'";

impl Tx<'_> {
    /// Returns the new node's id. This ends its start, since other nodes now depend on its pace.
    pub fn join(&self, lease: Duration) -> Result<i64> {
        if let Driver::Postgres(connection) = self.0 {
            connection.finish_starting();
        }
        let sql = format!("INSERT INTO nodes (expires_at) VALUES ({EXPIRY}) RETURNING id");
        Ok(self.numbers(&sql, &params![lease.as_millis() as i64])?[0])
    }

    /// Makes the leases that end beyond `longest` end after `left`, unless their nodes renew them.
    pub fn shorten_leases(&self, longest: Duration, left: Duration) -> Result<()> {
        let sql = format!(
            "UPDATE nodes SET expires_at = {EXPIRY} WHERE id IN (
                 SELECT id FROM nodes WHERE expires_at > clock_timestamp() + ?2::bigint * interval '1 millisecond'
                 FOR NO KEY UPDATE SKIP LOCKED)"
        );
        self.execute(&sql, &params![left.as_millis() as i64, longest.as_millis() as i64]).map(drop)
    }

    /// False if the node was expelled. Until then, even a lease that has expired can be renewed.
    pub fn heartbeat(&self, node: i64, lease: Duration, leaving: bool) -> Result<bool> {
        let sql = format!("UPDATE nodes SET expires_at = {EXPIRY}, leaving = ?3 WHERE id = ?2");
        Ok(self.execute(&sql, &params![lease.as_millis() as i64, node, leaving])? > 0)
    }

    /// Those that take endpoints, ascending.
    pub fn nodes(&self) -> Result<Vec<i64>> {
        self.numbers("SELECT id FROM nodes WHERE NOT leaving ORDER BY id", &[])
    }

    /// Returns how many there were.
    pub fn expel_expired_nodes(&self) -> Result<usize> {
        let expired =
            "SELECT id FROM nodes WHERE expires_at < clock_timestamp() FOR UPDATE SKIP LOCKED";
        self.execute(&format!("DELETE FROM nodes WHERE id IN ({expired})"), &[])
    }

    pub fn leave(&self, node: i64) -> Result<()> {
        self.execute("DELETE FROM nodes WHERE id = ?1", &params![node]).map(drop)
    }

    /// Whether any server is running on this store, other than on SQLite the caller.
    pub fn has_live_nodes(&self) -> Result<bool> {
        let live = "SELECT FROM nodes WHERE expires_at >= clock_timestamp()";
        Ok(!self.is_sqlite() && self.execute(live, &[])? > 0)
    }

    /// Leases those of the endpoints that are free, and returns all of them that the node now has.
    pub fn acquire(&self, node: i64, endpoints: &[i64]) -> Result<Vec<i64>> {
        self.execute(
            "INSERT INTO leases (endpoint, node)
             SELECT endpoint, id FROM unnest(?2::bigint[]) AS endpoint, nodes WHERE id = ?1
             ORDER BY endpoint ON CONFLICT DO NOTHING",
            &params![node, endpoints],
        )?;
        self.numbers(
            "SELECT endpoint FROM leases WHERE node + 0 = ?1 AND endpoint = ANY(?2)",
            &params![node, endpoints],
        )
    }

    pub fn release(&self, node: i64, endpoints: &[i64]) -> Result<()> {
        let sql = "DELETE FROM leases WHERE node + 0 = ?1 AND endpoint = ANY(?2)";
        self.execute(sql, &params![node, endpoints]).map(drop)
    }

    /// Tells every [`crate::Listener`], once this commits. The text must be under 8,000 bytes.
    pub fn announce(&self, text: &str) -> Result<()> {
        self.execute("SELECT pg_notify('hookgate', ?1)", &params![text]).map(drop)
    }

    /// Those of the nodes that are still members. They stay so until this transaction ends.
    pub(crate) fn fence(&self, nodes: &[i64]) -> Result<Vec<i64>> {
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        self.numbers("SELECT id FROM nodes WHERE id = ANY(?1) FOR KEY SHARE", &params![nodes])
    }
}
