//! Sealing what an earlier release stored in the clear. Each call does one small portion.

use super::{attempts::seal_response, payloads};
use crate::{History, Packed, Result, Tx, sql::Sequence};

const STEP_BYTES: usize = 1 << 20;

/// One portion of a walk over the rows from `after`, which is exclusive, to `through`.
#[derive(Clone, Copy)]
pub struct Unsealed {
    pub after: i64,
    pub through: i64,
    pub limit: usize,
}

impl History {
    /// Its table, and that of its payloads.
    pub(super) fn tables(self) -> (&'static str, &'static str) {
        match self {
            Self::Messages => ("messages", "message_payloads"),
            Self::Events => ("events", "event_payloads"),
        }
    }
}

impl Tx<'_> {
    /// The highest number that a message or a delivery has had, or that an event has. It is 0 if
    /// the table is empty.
    pub fn last_row_of(&self, history: History) -> Result<i64> {
        match history {
            History::Messages => self.last_drawn(Sequence::Messages),
            History::Events => self.newest_event(),
        }
    }

    /// Returns the rows that it has looked at.
    pub fn seal_history(&self, history: History, portion: Unsealed) -> Result<Vec<i64>> {
        let ((table, payloads), key) = (history.tables(), self.payload_key()?);
        let Unsealed { after, through, limit } = portion;
        let sql =
            format!("SELECT id, size FROM {table} WHERE id > ?1 AND id <= ?2 ORDER BY id LIMIT ?3");
        let rows = self.rows_that_fit(&sql, &params![after, through, limit], STEP_BYTES)?;

        let sql = format!(
            "SELECT t.id, tenant_id, {} FROM {table} t JOIN {payloads} p ON p.id = t.id
             WHERE t.id = ANY(?1) AND NOT p.sealed",
            payloads::COLUMNS
        );
        let found = self.all(&sql, &params![&rows], |row| {
            let (id, tenant_id): (i64, String) = (row.take()?, row.take()?);
            let payload = payloads::read(self, row, &tenant_id)?;
            Ok((id, payload.map(|payload| Packed::new(key, &tenant_id, &payload))))
        })?;
        let update = format!(
            "UPDATE {payloads} SET sealed = TRUE, compressed = ?2, data = ?3 WHERE id = ?1"
        );
        let unless_keyed =
            if history == History::Messages { "AND idempotency_key IS NULL" } else { "" };
        let set_digest = format!("UPDATE {table} SET digest = ?2 WHERE id = ?1 {unless_keyed}");
        for (id, packed) in found {
            // A damaged payload stays damaged, since no empty value opens.
            let packed = packed.unwrap_or(Packed { compressed: false, bytes: Default::default() });
            self.execute(&update, &params![id, packed.compressed, &packed.bytes])?;
            self.execute(&set_digest, &params![id, packed.fingerprint()])?;
        }
        if history == History::Events {
            self.seal_headers(&rows)?;
        }
        Ok(rows)
    }

    fn seal_headers(&self, events: &[i64]) -> Result<()> {
        let sql = "SELECT id, tenant_id, headers FROM events WHERE id = ANY(?1) AND sealed_headers IS NULL";
        let found: Vec<(i64, String, String)> =
            self.all(sql, &params![events], |row| Ok((row.take()?, row.take()?, row.take()?)))?;
        for (id, tenant_id, headers) in found {
            let sealed = self.payload_key()?.seal(tenant_id.as_bytes(), headers.as_bytes());
            let sql = "UPDATE events SET headers = '', sealed_headers = ?2 WHERE id = ?1";
            self.execute(sql, &params![id, &sealed])?;
        }
        Ok(())
    }

    /// Seals the replies to a portion of the deliveries. Returns the next `after`, unless none is left.
    pub fn seal_responses(&self, portion: Unsealed) -> Result<Option<i64>> {
        let Unsealed { after, through, limit } = portion;
        let sql = "SELECT max(delivery) FROM (SELECT delivery FROM attempts
                       WHERE delivery > ?1 AND delivery <= ?2 ORDER BY delivery LIMIT ?3) portion";
        let Some(last) = self.number(sql, &params![after, through, limit])? else {
            self.overwrite_at_commit();
            return Ok(None);
        };
        let sql = "SELECT delivery, round, number, response FROM attempts
                   WHERE delivery > ?1 AND delivery <= ?2 AND length(response) > 0 LIMIT ?3";
        let found: Vec<(i64, i64, i64, Vec<u8>)> =
            self.all(sql, &params![after, last, limit], |row| {
                Ok((row.take()?, row.take()?, row.take()?, row.take()?))
            })?;
        for (delivery, round, number, response) in &found {
            let sealed = seal_response(self.payload_key()?, *delivery, response);
            let sql = "UPDATE attempts SET response = ?4, sealed_response = ?5
                       WHERE delivery = ?1 AND round = ?2 AND number = ?3";
            self.execute(sql, &params![*delivery, *round, *number, &b""[..], sealed.as_ref()])?;
        }
        Ok(Some(if found.len() == limit { after } else { last }))
    }
}
