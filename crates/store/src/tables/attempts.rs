use bytes::Bytes;

use crate::{Millis, Result, Tx, sql::Insert};

#[derive(Debug, Clone, Default)]
pub struct AttemptRecord {
    pub round: i64,
    /// Within the round, from 1.
    pub number: i64,
    pub started_at: Millis,
    pub duration_ms: i64,
    pub http_status: Option<i64>,
    pub error: Option<String>,
    /// The breaker's probe, which used none of the retry policy's attempts.
    pub probe: bool,
    pub response: Bytes,
    /// Where a redirect pointed, sealed.
    pub location: Option<Vec<u8>>,
}

const ATTEMPTS: Insert<10> = Insert {
    table: "attempts",
    columns: [
        ("delivery", "bigint"),
        ("round", "bigint"),
        ("number", "bigint"),
        ("started_at", "bigint"),
        ("duration_ms", "bigint"),
        ("http_status", "bigint"),
        ("error", "text"),
        ("probe", "boolean"),
        ("response", "bytea"),
        ("location", "bytea"),
    ],
    skip_existing: false,
};

impl Tx<'_> {
    /// `may_exist` is slower, and only needed for an outcome that may have been written before.
    pub(crate) fn insert_attempts<'a>(
        &self,
        attempts: impl Iterator<Item = (i64, &'a AttemptRecord)>,
        may_exist: bool,
    ) -> Result<()> {
        let rows = attempts.map(|(delivery, attempt)| {
            let AttemptRecord {
                round,
                number,
                started_at,
                duration_ms,
                http_status,
                error,
                probe,
                response,
                location,
            } = attempt;
            params![
                delivery,
                *round,
                *number,
                *started_at,
                *duration_ms,
                *http_status,
                error,
                *probe,
                response,
                location.as_ref()
            ]
        });
        self.insert(&Insert { skip_existing: may_exist, ..ATTEMPTS }, rows)
    }

    pub(crate) fn has_attempt(&self, delivery: i64, attempt: &AttemptRecord) -> Result<bool> {
        let sql = "SELECT number FROM attempts WHERE delivery = ?1 AND round = ?2 AND number = ?3";
        Ok(self.number(sql, &params![delivery, attempt.round, attempt.number])?.is_some())
    }

    /// The delivery's last `limit`, oldest first.
    pub fn attempts(&self, delivery: i64, limit: usize) -> Result<Vec<AttemptRecord>> {
        let sql =
            "SELECT round, number, started_at, duration_ms, http_status, error, probe, response, location
                   FROM attempts WHERE delivery = ?1 ORDER BY round DESC, number DESC LIMIT ?2";
        let mut attempts = self.all(sql, &params![delivery, limit], |row| {
            Ok(AttemptRecord {
                round: row.take()?,
                number: row.take()?,
                started_at: row.take()?,
                duration_ms: row.take()?,
                http_status: row.take()?,
                error: row.take()?,
                probe: row.take()?,
                response: row.take_bytes()?,
                location: row.take()?,
            })
        })?;
        attempts.reverse();
        Ok(attempts)
    }

    /// For each delivery that has attempts: its row, their number, and the last one's status and error.
    pub fn last_attempts(&self, deliveries: &[i64]) -> Result<Vec<(i64, LastAttempt)>> {
        self.all(
            "SELECT d.id, (SELECT count(*) FROM attempts WHERE delivery = d.id), a.started_at, a.http_status, a.error
             FROM deliveries d JOIN attempts a ON a.delivery = d.id AND (a.round, a.number) =
                 (SELECT round, number FROM attempts WHERE delivery = d.id ORDER BY round DESC, number DESC LIMIT 1)
             WHERE d.id = ANY(?1)",
            &params![deliveries],
            |row| {
                let delivery = row.take()?;
                Ok((delivery, LastAttempt { count: row.take()?, at: row.take()?, http_status: row.take()?, error: row.take()? }))
            },
        )
    }
}

#[derive(Debug, Clone)]
pub struct LastAttempt {
    /// Of all the delivery's attempts.
    pub count: i64,
    pub at: Millis,
    pub http_status: Option<i64>,
    pub error: Option<String>,
}
