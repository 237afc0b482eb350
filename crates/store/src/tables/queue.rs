//! Putting deliveries on the queue and taking them off, in order where that is asked for.
//!
//! Of the rows that share an endpoint and an ordering key, all but one are held, and lanes see only
//! rows that are not. The next is let go in the commit that ends the one before, so order survives
//! any crash, and a stuck key takes no room in its lane.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::{
    EndpointRecord, Job, Millis, NewDeadLetter, Result, Tx,
    sql::{Insert, Lock, Value},
};

/// Work that a transaction made available.
#[derive(Debug, Default)]
pub struct Queued {
    /// New deliveries that can go at once.
    pub jobs: Vec<Job>,
    /// Endpoints with something else in the store, and when it is due.
    pub wakes: Vec<(i64, Millis)>,
    /// Some deliveries were left to fan-outs, which must now be expanded.
    pub has_fan_outs: bool,
}

pub(super) struct Entry<'a> {
    pub delivery: i64,
    pub endpoint: i64,
    pub round: i64,
    pub due_at: Millis,
    pub ordering_key: Option<&'a str>,
}

impl<'a> Entry<'a> {
    pub fn values(&self, held: bool) -> [Value<'a>; 6] {
        params![self.delivery, self.endpoint, self.round, self.due_at, self.ordering_key, held]
    }
}

pub(super) const QUEUE: Insert<6> = Insert {
    table: "queue",
    columns: [
        ("delivery", "bigint"),
        ("endpoint", "bigint"),
        ("round", "bigint"),
        ("due_at", "bigint"),
        ("ordering_key", "text"),
        ("held", "boolean"),
    ],
    skip_existing: false,
};

const ORDERING_KEY_OF_D: &str =
    "coalesce((SELECT m.ordering_key FROM messages m WHERE m.id = d.message), '')";

impl Tx<'_> {
    /// Returns whether each is held.
    pub(super) fn enqueue(&self, entries: &[Entry]) -> Result<Vec<bool>> {
        let mut keys = BTreeMap::<i64, Vec<&str>>::new();
        for entry in entries {
            if let Some(key) = entry.ordering_key {
                keys.entry(entry.endpoint).or_default().push(key);
            }
        }
        let mut taken = HashSet::new();
        for (endpoint, keys) in keys {
            let sql =
                "SELECT ordering_key FROM queue WHERE endpoint = ?1 AND ordering_key = ANY(?2)
                       AND ordering_key IS NOT NULL AND held = FALSE";
            taken.extend(self.all(sql, &params![endpoint, Value::list(keys)], |row| {
                Ok((endpoint, row.take()?))
            })?);
        }
        let is_held = |entry: &Entry| {
            entry.ordering_key.is_some_and(|key| !taken.insert((entry.endpoint, key.to_owned())))
        };
        let held: Vec<_> = entries.iter().map(is_held).collect();
        self.insert(&QUEUE, entries.iter().zip(&held).map(|(entry, held)| entry.values(*held)))?;
        Ok(held)
    }

    /// Returns those that were queued, in that round if one is given.
    pub(crate) fn dequeue(
        &self,
        deliveries: &[i64],
        round: Option<i64>,
        queued: &mut Queued,
    ) -> Result<Vec<i64>> {
        let mut freed = BTreeSet::<(i64, String)>::new();
        let removed = self.all(
            "DELETE FROM queue WHERE delivery = ANY(?1) AND round = coalesce(?2, round)
             RETURNING delivery, endpoint, ordering_key",
            &params![deliveries, round],
            |row| {
                let (delivery, endpoint) = (row.take()?, row.take()?);
                freed.extend(row.take::<Option<String>>()?.map(|key| (endpoint, key)));
                Ok(delivery)
            },
        )?;
        self.lock(freed.iter().map(|(endpoint, _)| Lock::Endpoint(*endpoint)))?;
        for (endpoint, key) in &freed {
            let sql = "UPDATE queue SET held = FALSE WHERE held AND delivery = (
                           SELECT delivery FROM queue WHERE endpoint = ?1 AND ordering_key = ?2
                           ORDER BY held, delivery LIMIT 1
                       ) RETURNING due_at";
            queued.wakes.extend(
                self.number(sql, &params![*endpoint, key])?.map(|due_at| (*endpoint, due_at)),
            );
        }
        Ok(removed)
    }

    /// Queues those of the endpoint's deliveries that are finished for a fresh set of attempts, and
    /// returns them. Their dead letters count as replayed.
    pub fn requeue(
        &self,
        endpoint: i64,
        ordered: bool,
        deliveries: &[i64],
        now: Millis,
    ) -> Result<Vec<i64>> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let sql = format!(
            "SELECT d.id, d.round + 1, {ORDERING_KEY_OF_D}, (SELECT m.deliver_at FROM messages m WHERE m.id = d.message)
             FROM deliveries d WHERE d.id = ANY(?1) AND NOT EXISTS (SELECT 1 FROM queue WHERE delivery = d.id) ORDER BY d.id"
        );
        let finished: Vec<(i64, i64, String, Option<Millis>)> =
            self.all(&sql, &params![deliveries], |row| {
                Ok((row.take()?, row.take()?, row.take()?, row.take()?))
            })?;
        let entries = finished.iter().map(|(delivery, round, key, deliver_at)| Entry {
            delivery: *delivery,
            endpoint,
            round: *round,
            due_at: deliver_at.map_or(now, |at| at.max(now)),
            ordering_key: ordered.then_some(key),
        });
        self.enqueue(&entries.collect::<Vec<_>>())?;
        let rows: Vec<i64> = finished.iter().map(|(delivery, ..)| *delivery).collect();
        self.execute(
            "UPDATE deliveries SET round = round + 1, ended_as = NULL WHERE id = ANY(?1)",
            &params![&rows],
        )?;
        self.execute(
            "UPDATE dead_letters SET replayed = TRUE WHERE delivery = ANY(?1)",
            &params![&rows],
        )?;
        Ok(rows)
    }

    /// Returns how many were pending.
    pub fn cancel(&self, endpoint: i64, deliveries: &[i64]) -> Result<usize> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let removed = self.dequeue(deliveries, None, &mut Queued::default())?;
        self.execute(
            "UPDATE deliveries SET ended_as = 'cancelled' WHERE id = ANY(?1)",
            &params![&removed],
        )
    }

    /// Ends up to `limit` of an inactive endpoint's pending deliveries: as dead letters if Hookgate
    /// deactivated it, and otherwise as cancelled. Returns how many.
    pub fn sweep(&self, endpoint: i64, limit: usize, now: Millis) -> Result<usize> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let Some(EndpointRecord { active: false, tenant_id, disabled_reason, .. }) =
            self.endpoints(&[endpoint])?.pop()
        else {
            return Ok(0);
        };
        // Held rows first, so that none is let go only to be swept.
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
        let Some(reason) = disabled_reason else {
            return self.cancel(endpoint, &rows).map(|_| rows.len());
        };
        let removed: HashSet<i64> =
            self.dequeue(&rows, None, &mut Queued::default())?.into_iter().collect();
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

    /// Follows a step of the wall clock, which now reads `now`. A retry keeps the length of its wait,
    /// and what was due stays due. A `deliver_at` names a time of day, so it is left alone.
    pub fn shift_queue(&self, endpoints: &[i64], by: Millis, now: Millis) -> Result<()> {
        if by < 0 {
            self.note_step_back(-by)?;
        }
        let is_scheduled = "EXISTS (SELECT 1 FROM deliveries d JOIN messages m ON m.id = d.message
            WHERE d.id = queue.delivery AND m.deliver_at = queue.due_at)";
        let sql = format!(
            "UPDATE queue SET due_at = due_at + ?2
             WHERE held IN (FALSE, TRUE) AND endpoint = ANY(?1) AND due_at > ?3
             AND (tries > 0 OR (?4 AND NOT {is_scheduled}))"
        );
        self.execute(&sql, &params![endpoints, by, now.min(now - by), by < 0]).map(drop)
    }

    /// Makes what is already queued follow a change of the endpoint's `ordered`.
    pub fn set_ordered(&self, endpoint: i64, ordered: bool) -> Result<()> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let statements = if ordered {
            vec![
                format!(
                    "UPDATE queue SET held = TRUE, ordering_key =
                         (SELECT {ORDERING_KEY_OF_D} FROM deliveries d WHERE d.id = queue.delivery)
                     WHERE held = FALSE AND endpoint = ?1"
                ),
                "UPDATE queue SET held = FALSE WHERE delivery IN (SELECT min(delivery) FROM queue
                     WHERE endpoint = ?1 AND ordering_key IS NOT NULL GROUP BY ordering_key)"
                    .into(),
            ]
        } else {
            vec!["UPDATE queue SET held = FALSE, ordering_key = NULL WHERE endpoint = ?1 AND ordering_key IS NOT NULL".into()]
        };
        statements.iter().try_for_each(|sql| self.execute(sql, &params![endpoint]).map(drop))
    }
}
