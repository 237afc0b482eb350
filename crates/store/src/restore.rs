//! After a restore, the ids that the lost period gave out must not be given out again.
//!
//! Nothing says how many there were. So the sequences jump to the clock, which runs faster than
//! they can, and stays below 2^53 for 285 years.

use crate::{Millis, Result, Tx, now, sql::Sequence};

const YEAR_2020: Millis = 1_577_836_800_000;
/// The jump when the clock is of no use, since it is behind the sequence.
const BLIND_JUMP: i64 = 1 << 32;

/// In PostgreSQL's `meta`. The row names the transaction that wrote it, its table and the timeline.
/// Restoring a dump changes the first, and a recovery or a promotion changes the last.
const ORIGIN: &str = "origin";

fn origin(transaction: &str) -> String {
    format!("convert_to(concat_ws(' ', {transaction}, 'meta'::regclass::oid, timeline()), 'UTF8')")
}

impl Tx<'_> {
    /// For PostgreSQL, which can go back in time under a running node.
    pub fn notice_restore(&self) -> Result<()> {
        let (new, found) = (origin("pg_current_xact_id()::xid"), origin("xmin"));
        // The row's lock lets only one node through.
        let sql = format!("UPDATE meta SET value = {new} WHERE name = ?1 AND value <> {found}");
        if self.execute(&sql, &params![ORIGIN])? > 0 { self.skip_lost_ids() } else { Ok(()) }
    }

    /// For PostgreSQL. It does nothing if there is a record.
    pub(crate) fn record_origin(&self) -> Result<()> {
        let new = origin("pg_current_xact_id()::xid");
        let sql = format!("INSERT INTO meta VALUES (?1, {new}) ON CONFLICT DO NOTHING");
        self.execute(&sql, &params![ORIGIN]).map(drop)
    }

    pub(crate) fn skip_lost_ids(&self) -> Result<()> {
        let millis = now() - YEAR_2020;
        for (sequence, clock) in [
            (Sequence::Sources, millis),
            (Sequence::Events, millis * 1000),
            (Sequence::Messages, millis * 1000),
            (Sequence::DeadLetters, millis * 1000),
        ] {
            let name = sequence.name();
            let past =
                |last| format!("CASE WHEN ?1 > {last} THEN ?1 ELSE {last} + {BLIND_JUMP} END");
            let sql = if self.is_sqlite() {
                format!("UPDATE sequences SET last = {} WHERE name = '{name}'", past("last"))
            } else {
                format!("SELECT setval('{name}', {}) FROM {name}", past("last_value"))
            };
            self.execute(&sql, &params![clock])?;
        }
        tracing::warn!(
            "the database was restored, copied or promoted: new ids skip any that it may have lost"
        );
        Ok(())
    }
}
