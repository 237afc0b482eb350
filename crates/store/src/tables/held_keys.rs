//! Finds ordering keys that are held by a delivery which is scheduled far ahead.
//!
//! Nothing fails while such a key waits, and none of its deliveries is free to go. So neither the
//! endpoint's failures nor the age of the backlog show it.

use crate::{Id, Millis, Result, Tx};

/// A shorter hold ends before anybody could act on it.
const FAR_AHEAD: Millis = 60_000;

/// Only this many of an endpoint's waiting deliveries are looked at, so that a long queue costs no
/// more. They are the oldest, which those of a held key become as the other keys move on.
const OLDEST_EXAMINED: usize = 100;

#[derive(Debug)]
pub struct HeldKey {
    pub ordering_key: String,
    /// The scheduled delivery.
    pub delivery: Id,
    pub until: Millis,
    /// When the oldest delivery behind it became due.
    pub since: Millis,
}

impl Tx<'_> {
    /// The key of this endpoint whose due deliveries have waited longest for a scheduled one.
    pub fn held_key(&self, endpoint: i64, now: Millis) -> Result<Option<HeldKey>> {
        // A row that is not due, and has never been tried, waits for its `deliver_at`.
        let sql = "SELECT w.ordering_key, d.id, d.salt, q.due_at, w.due_at
            FROM (SELECT due_at, ordering_key, (
                      SELECT h.delivery FROM queue h
                      WHERE h.endpoint = ?1 AND h.ordering_key = b.ordering_key AND h.held = FALSE LIMIT 1
                  ) AS head
                  FROM queue b WHERE held = TRUE AND endpoint = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?4) w
            CROSS JOIN queue q CROSS JOIN deliveries d
            WHERE q.delivery = w.head AND q.tries = 0 AND q.due_at > ?3 AND d.id = w.head
            ORDER BY w.due_at LIMIT 1";
        self.first(sql, &params![endpoint, now, now + FAR_AHEAD, OLDEST_EXAMINED], |row| {
            Ok(HeldKey {
                ordering_key: row.take()?,
                delivery: Id { row: row.take()?, salt: row.take()? },
                until: row.take()?,
                since: row.take()?,
            })
        })
    }

    /// The rows of up to `limit` active endpoints that have a [`HeldKey`].
    pub fn endpoints_with_held_keys(
        &self,
        tenant_id: Option<&str>,
        now: Millis,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let (of_tenant, params) = match tenant_id {
            Some(tenant_id) => ("AND tenant_id = ?2", params![now, tenant_id].to_vec()),
            None => ("", params![now].to_vec()),
        };
        let sql = format!(
            "SELECT id FROM endpoints e WHERE active {of_tenant} AND (
                 SELECT due_at FROM queue WHERE held = TRUE AND endpoint = e.id ORDER BY due_at LIMIT 1
             ) <= ?1 ORDER BY id"
        );
        let mut found = Vec::new();
        for endpoint in self.numbers(&sql, &params)? {
            if found.len() < limit && self.held_key(endpoint, now)?.is_some() {
                found.push(endpoint);
            }
        }
        Ok(found)
    }
}
