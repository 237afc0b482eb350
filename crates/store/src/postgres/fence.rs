//! This module keeps nodes of an earlier version away from a migrated database.
//!
//! Such a node would misread the new schema, so it must neither write nor send. Triggers refuse its
//! writes. But it can go on sending from memory for as long as its lease lasts, so the migration
//! waits for that lease to run out.

use super::{INTAKE_LOCK, listener::LISTEN};
use crate::{Result, Tx};

/// How long after its last heartbeat a node with the default lease may still send.
const DEFAULT_SENDING_SECONDS: i64 = 12;

const EVERY_TABLE: &str = "SELECT oid::regclass AS name FROM pg_class
    WHERE relnamespace = 'hookgate'::regnamespace AND relkind = 'r'";

/// Writes that declare no schema are an administrator's or `hookgate.publish`'s, and pass. The
/// first release declares none either, and is known by the settings that its transactions have.
const REFUSE_EARLIER_NODES: &str = "
    CREATE OR REPLACE FUNCTION refuse_earlier_nodes() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF nullif(current_setting('hookgate.schema', true), '')::bigint < TG_ARGV[0]::bigint
            OR (coalesce(current_setting('hookgate.schema', true), '') = ''
                AND current_setting('search_path') = 'hookgate'
                AND current_setting('enable_bitmapscan') = 'off'
                AND current_setting('enable_mergejoin') = 'off')
        THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'a newer version of Hookgate has migrated the database: upgrade this node';
        END IF;
        RETURN NULL;
    END
    $$";

impl Tx<'_> {
    /// Before a migration. Returns once no node can send, and none is in a transaction.
    pub(crate) fn stop_earlier_nodes(&self) -> Result<()> {
        // This stops heartbeats, but lets the nodes record the attempts that they still make.
        self.script("LOCK TABLE nodes IN SHARE MODE")?;
        let seconds = self.seconds_until_leases_end()?;
        if seconds > 0 {
            tracing::warn!(
                "nodes of an earlier version were not stopped cleanly, or are still running; \
                 the migration waits {seconds} s for their leases to end"
            );
            self.script(&format!("SELECT pg_sleep({seconds})"))?;
        }
        // Taking all locks first means that a deadlock with a reader costs no work.
        self.script(&format!(
            "SELECT pg_advisory_xact_lock({INTAKE_LOCK});
             DO $$ BEGIN LOOP BEGIN
                 EXECUTE (SELECT 'LOCK TABLE ' || string_agg(name::text, ', ') FROM ({EVERY_TABLE}) t);
                 EXIT;
             EXCEPTION WHEN deadlock_detected THEN NULL;
             END; END LOOP; END $$;
             DELETE FROM nodes"
        ))
    }

    /// If no node is connected, the leases are most likely those of dead nodes or from a restored
    /// dump, and a long one is not waited out.
    fn seconds_until_leases_end(&self) -> Result<i64> {
        let left = "SELECT ceil(extract(epoch FROM max(expires_at) - clock_timestamp()))::bigint FROM nodes";
        let left = self.number(left, &[])?.unwrap_or(0);
        let connected =
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query = ?1";
        let is_connected = self.execute(connected, &params![LISTEN])? > 0;
        Ok(if is_connected { left } else { left.min(DEFAULT_SENDING_SECONDS) })
    }

    /// After a migration. A node that knows this schema pays one comparison for each statement.
    pub(crate) fn refuse_nodes_before(&self, schema: usize) -> Result<()> {
        self.script(REFUSE_EARLIER_NODES)?;
        let tables = format!("SELECT name::text FROM ({EVERY_TABLE}) t");
        for table in self.all::<String>(&tables, &[], |row| row.take())? {
            self.script(&format!(
                "CREATE OR REPLACE TRIGGER refuse_earlier_nodes
                 BEFORE INSERT OR UPDATE OR DELETE ON {table} FOR EACH STATEMENT
                 WHEN (current_setting('hookgate.schema', true) IS DISTINCT FROM '{schema}')
                 EXECUTE FUNCTION refuse_earlier_nodes({schema})"
            ))?;
        }
        Ok(())
    }
}
