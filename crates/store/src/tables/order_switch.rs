//! Making what is already queued follow a change of an endpoint's `ordered`, a few rows at a time.
//!
//! After every call, each ordering key still has exactly one row that is not held. So the switch can
//! be reversed halfway, and attempts that were in flight can end meanwhile.

use std::collections::HashMap;

use super::queue::ORDERING_KEY_OF_D;
use crate::{Millis, Result, Tx, sql::Lock};

/// Passing over a row that has its key costs much less than giving it one.
const ROWS_SEEN_FOR_EACH_CHANGED: usize = 8;

/// A place in an endpoint's queue: a due time and a delivery.
pub type QueuePlace = (Millis, i64);

impl Tx<'_> {
    /// Gives up to `limit` rows after `after` their keys. Returns how many, and where to go on.
    pub fn order_queue(
        &self,
        endpoint: i64,
        after: Option<QueuePlace>,
        limit: usize,
    ) -> Result<(usize, Option<QueuePlace>)> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let (rows, next) = self.unordered_rows(endpoint, after, limit)?;
        let sql = format!(
            "UPDATE queue SET held = TRUE, (ordering_key, position) =
                 (SELECT {ORDERING_KEY_OF_D}, coalesce(d.message, d.event) FROM deliveries d WHERE d.id = queue.delivery)
             WHERE delivery = ANY(?1) RETURNING ordering_key, position"
        );
        let changed: Vec<(String, i64)> =
            self.all(&sql, &params![&rows], |row| Ok((row.take()?, row.take()?)))?;
        let mut earliest = HashMap::<&str, i64>::new();
        for (key, position) in &changed {
            earliest.entry(key).and_modify(|at| *at = (*at).min(*position)).or_insert(*position);
        }
        // Unlike on an ordered endpoint, a later one may have been tried, so it gives way even then.
        let keys = Vec::from_iter(earliest.keys().copied());
        let firsts = self.firsts_of_keys(endpoint, &keys)?;
        let displaced =
            firsts.iter().filter(|(key, first)| earliest[key.as_str()] < first.position);
        self.hold(&Vec::from_iter(displaced.map(|(_, first)| first.delivery)))?;
        self.release_firsts(endpoint, &keys)?;
        Ok((changed.len(), next))
    }

    fn unordered_rows(
        &self,
        endpoint: i64,
        after: Option<QueuePlace>,
        limit: usize,
    ) -> Result<(Vec<i64>, Option<QueuePlace>)> {
        let (due_at, delivery) = after.unwrap_or((Millis::MIN, 0));
        let most_seen = limit * ROWS_SEEN_FOR_EACH_CHANGED;
        // Two ranges, since SQLite would not seek to a pair among the many rows of one due time.
        let mut seen: Vec<(QueuePlace, bool)> = Vec::new();
        for (range, least) in [("= ?2", delivery), ("> ?2", 0)] {
            let sql = format!(
                "SELECT due_at, delivery, ordering_key IS NULL FROM queue
                 WHERE held = FALSE AND endpoint = ?1 AND due_at {range} AND delivery > ?3
                 ORDER BY due_at, delivery LIMIT ?4"
            );
            let params = params![endpoint, due_at, least, most_seen - seen.len()];
            seen.extend(
                self.all(&sql, &params, |row| Ok(((row.take()?, row.take()?), row.take()?)))?,
            );
        }
        let unordered = seen.iter().filter(|(_, is_unordered)| *is_unordered);
        let places = Vec::from_iter(unordered.map(|(place, _)| *place).take(limit));
        let next = match places.len() == limit {
            true => places.last().copied(),
            false => seen.get(most_seen - 1).map(|(place, _)| *place),
        };
        Ok((places.into_iter().map(|(_, delivery)| delivery).collect(), next))
    }

    /// Takes the keys off up to `limit` rows, and off the first of a key last. Returns how many.
    pub fn unorder_queue(&self, endpoint: i64, limit: usize) -> Result<usize> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let rows = self.numbers(
            "SELECT delivery FROM queue WHERE endpoint = ?1 AND ordering_key IS NOT NULL
             ORDER BY ordering_key DESC, held DESC LIMIT ?2",
            &params![endpoint, limit],
        )?;
        let sql = "UPDATE queue SET held = FALSE, ordering_key = NULL, position = NULL WHERE delivery = ANY(?1)";
        self.execute(sql, &params![&rows]).map(|_| rows.len())
    }
}
