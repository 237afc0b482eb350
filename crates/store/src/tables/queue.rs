//! Putting deliveries on the queue and taking them off, in order where that is asked for.
//!
//! Of the rows that share an endpoint and an ordering key, all but one are held, and lanes see only
//! rows that are not. The next is let go in the commit that ends the one before, so order survives
//! any crash, and a stuck key takes no room in its lane.
//!
//! The rows of a key go by their `position`, which is the row of their message or event. So one that
//! is queued late, by a replay or a backfill, takes its place in the order accepted, and goes before
//! the first of its key unless that has been tried.

use std::collections::{BTreeMap, HashMap};

use crate::{
    Job, Millis, Result, Tx,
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
    /// The row of its message or event.
    pub position: i64,
}

/// The row of an ordering key that is not held.
pub(super) struct First {
    pub delivery: i64,
    pub position: i64,
    pub is_tried: bool,
}

impl<'a> Entry<'a> {
    pub fn values(&self, held: bool) -> [Value<'a>; 7] {
        let Self { delivery, endpoint, round, due_at, ordering_key, position } = *self;
        params![
            delivery,
            endpoint,
            round,
            due_at,
            ordering_key,
            ordering_key.and(Some(position)),
            held
        ]
    }
}

pub(super) const QUEUE: Insert<7> = Insert {
    table: "queue",
    columns: [
        ("delivery", "bigint"),
        ("endpoint", "bigint"),
        ("round", "bigint"),
        ("due_at", "bigint"),
        ("ordering_key", "text"),
        ("position", "bigint"),
        ("held", "boolean"),
    ],
    skip_existing: false,
};

pub(super) const ORDERING_KEY_OF_D: &str =
    "coalesce((SELECT m.ordering_key FROM messages m WHERE m.id = d.message), '')";

impl Tx<'_> {
    /// Returns whether each is held. The entries of one key must be in the order of their positions.
    pub(super) fn enqueue(&self, entries: &[Entry]) -> Result<Vec<bool>> {
        let mut keys = BTreeMap::<i64, Vec<&str>>::new();
        for entry in entries {
            if let Some(key) = entry.ordering_key {
                keys.entry(entry.endpoint).or_default().push(key);
            }
        }
        let mut firsts = HashMap::new();
        for (endpoint, keys) in keys {
            firsts.insert(endpoint, self.firsts_of_keys(endpoint, &keys)?);
        }
        let mut displaced = Vec::new();
        let is_held = |entry: &Entry| {
            let Some(key) = entry.ordering_key else { return false };
            let firsts = firsts.entry(entry.endpoint).or_default();
            match firsts.get(key) {
                Some(first) if first.is_tried || first.position <= entry.position => return true,
                Some(first) => displaced.push(first.delivery),
                None => {}
            }
            let Entry { delivery, position, .. } = *entry;
            firsts.insert(key.to_owned(), First { delivery, position, is_tried: false });
            false
        };
        let held: Vec<_> = entries.iter().map(is_held).collect();
        self.insert(&QUEUE, entries.iter().zip(&held).map(|(entry, held)| entry.values(*held)))?;
        self.hold(&displaced)?;
        Ok(held)
    }

    pub(super) fn firsts_of_keys(
        &self,
        endpoint: i64,
        keys: &[&str],
    ) -> Result<HashMap<String, First>> {
        // From the keys to the queue, or SQLite may read all of the endpoint's rows instead.
        let wanted =
            if self.is_sqlite() { "rarray(?2) k" } else { "unnest(?2::text[]) AS k (value)" };
        let sql = &format!(
            "SELECT ordering_key, delivery, position, tries > 0 OR leased_at IS NOT NULL FROM {wanted} CROSS JOIN queue
             WHERE endpoint = ?1 AND ordering_key = k.value AND held = FALSE"
        );
        let firsts = self.all(sql, &params![endpoint, Value::list(keys.iter().copied())], |row| {
            let key = row.take()?;
            Ok((key, First { delivery: row.take()?, position: row.take()?, is_tried: row.take()? }))
        });
        Ok(firsts?.into_iter().collect())
    }

    pub(super) fn hold(&self, deliveries: &[i64]) -> Result<()> {
        if !deliveries.is_empty() {
            self.execute(
                "UPDATE queue SET held = TRUE WHERE delivery = ANY(?1)",
                &params![deliveries],
            )?;
        }
        Ok(())
    }

    /// Lets the earliest row of each key go, unless one is not held already. Returns when they are due.
    pub(super) fn release_firsts(&self, endpoint: i64, keys: &[&str]) -> Result<Vec<Millis>> {
        let first =
            "SELECT (SELECT delivery FROM queue WHERE endpoint = ?1 AND ordering_key = k.value
                             ORDER BY held, position, delivery LIMIT 1)";
        let firsts = match self.is_sqlite() {
            true => format!("IN ({first} FROM rarray(?2) k)"),
            false => format!("= ANY(ARRAY({first} FROM unnest(?2::text[]) AS k (value)))"),
        };
        // The cast keeps the planner on the primary key.
        let sql = format!(
            "UPDATE queue SET held = FALSE WHERE delivery {firsts} AND CAST(held AS integer) = 1 RETURNING due_at"
        );
        self.numbers(&sql, &params![endpoint, Value::list(keys.iter().copied())])
    }

    /// Returns those that were queued, in that round if one is given.
    pub(crate) fn dequeue(
        &self,
        deliveries: &[i64],
        round: Option<i64>,
        queued: &mut Queued,
    ) -> Result<Vec<i64>> {
        let mut freed = BTreeMap::<i64, Vec<String>>::new();
        let removed = self.all(
            "DELETE FROM queue WHERE delivery = ANY(?1) AND round = coalesce(?2, round)
             RETURNING delivery, endpoint, ordering_key",
            &params![deliveries, round],
            |row| {
                let (delivery, endpoint) = (row.take()?, row.take()?);
                if let Some(key) = row.take()? {
                    freed.entry(endpoint).or_default().push(key);
                }
                Ok(delivery)
            },
        )?;
        self.lock(freed.keys().copied().map(Lock::Endpoint))?;
        for (endpoint, keys) in &freed {
            let due =
                self.release_firsts(*endpoint, &Vec::from_iter(keys.iter().map(String::as_str)))?;
            queued.wakes.extend(due.into_iter().min().map(|due_at| (*endpoint, due_at)));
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
            "SELECT d.id, d.round + 1, {ORDERING_KEY_OF_D}, (SELECT m.deliver_at FROM messages m WHERE m.id = d.message),
                 coalesce(d.message, d.event) AS origin
             FROM deliveries d WHERE d.id = ANY(?1) AND NOT EXISTS (SELECT 1 FROM queue WHERE delivery = d.id)
             ORDER BY origin, d.id"
        );
        let finished: Vec<(i64, i64, String, Option<Millis>, i64)> =
            self.all(&sql, &params![deliveries], |row| {
                Ok((row.take()?, row.take()?, row.take()?, row.take()?, row.take()?))
            })?;
        let entries = finished.iter().map(|(delivery, round, key, deliver_at, position)| Entry {
            delivery: *delivery,
            endpoint,
            round: *round,
            due_at: deliver_at.map_or(now, |at| at.max(now)),
            ordering_key: ordered.then_some(key),
            position: *position,
        });
        self.enqueue(&entries.collect::<Vec<_>>())?;
        let rows: Vec<i64> = finished.iter().map(|(delivery, ..)| *delivery).collect();
        self.execute(
            "UPDATE deliveries SET round = round + 1, ended_as = NULL, deactivated_at = NULL WHERE id = ANY(?1)",
            &params![&rows],
        )?;
        self.execute(
            "UPDATE dead_letters SET replayed = TRUE WHERE delivery = ANY(?1)",
            &params![&rows],
        )?;
        Ok(rows)
    }

    /// Returns how many were pending. No backfill queues them again, even if a deactivation had
    /// cancelled them before.
    pub fn cancel(&self, endpoint: i64, deliveries: &[i64]) -> Result<usize> {
        self.lock([Lock::Endpoint(endpoint)])?;
        let removed = self.dequeue(deliveries, None, &mut Queued::default())?;
        self.execute(
            "UPDATE deliveries SET deactivated_at = NULL WHERE id = ANY(?1) AND deactivated_at + 0 IS NOT NULL",
            &params![deliveries],
        )?;
        self.execute(
            "UPDATE deliveries SET ended_as = 'cancelled' WHERE id = ANY(?1)",
            &params![&removed],
        )
    }

    /// False if the delivery is not pending.
    pub fn make_due(&self, delivery: i64, now: Millis) -> Result<bool> {
        let sql = "UPDATE queue SET due_at = CASE WHEN due_at < ?2 THEN due_at ELSE ?2 END WHERE delivery = ?1";
        Ok(self.execute(sql, &params![delivery, now])? > 0)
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
}
