//! What the dispatcher reads from the queue.
//!
//! Work is always found by its state, never by the last id seen: ids can commit out of order.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use crate::{EndpointRecord, Id, Millis, Origin, Payload, Result, TenantRecord, Tx, sql::Row};

/// Larger payloads are read only when their attempt starts.
const PRELOAD_BYTES: usize = 16 << 10;

/// A delivery that is due.
#[derive(Debug, Clone)]
pub struct Job {
    pub delivery: Id,
    /// See [`crate::Delivery::given_id`].
    pub given_id: Option<Box<str>>,
    pub endpoint: i64,
    pub origin: Origin,
    /// Of the payload, in bytes.
    pub size: usize,
    pub round: i64,
    /// Requests made in this round, the breaker's probes included.
    pub tries: i64,
    /// Attempts used of the retry policy's.
    pub spent: i64,
    pub due_at: Millis,
    /// On an ordered endpoint, a hash of its key.
    pub ordering_key: Option<u64>,
    /// The tenant's version when the job was handed over, which its lane must have caught up with.
    pub tenant_version: i64,
    pub payload: Option<Payload>,
}

impl Job {
    /// Of a row `q` of the queue and its delivery `d`.
    pub(super) const COLUMNS: &str =
        "d.id, d.salt, d.given_id, q.endpoint, d.message, d.event, d.size,
        q.round, q.tries, q.spent, q.due_at, q.ordering_key";

    pub(super) fn read(row: &mut Row) -> Result<Self> {
        Ok(Self {
            delivery: Id { row: row.take()?, salt: row.take()? },
            given_id: row.take::<Option<String>>()?.map(Into::into),
            endpoint: row.take()?,
            origin: Origin::read(row)?,
            size: row.take::<i64>()? as usize,
            round: row.take()?,
            tries: row.take()?,
            spent: row.take()?,
            due_at: row.take()?,
            ordering_key: row.take::<Option<String>>()?.as_deref().map(Self::hash_key),
            tenant_version: 0,
            payload: None,
        })
    }
    pub(crate) fn hash_key(key: &str) -> u64 {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        HASHER.hash_one(key)
    }

    pub(crate) fn first(
        delivery: Id,
        endpoint: i64,
        payload: Payload,
        due_at: Millis,
        tenant_version: i64,
    ) -> Self {
        let (origin, size, payload) = (payload.origin(), payload.bytes().len(), Some(payload));
        Self {
            delivery,
            given_id: None,
            endpoint,
            origin,
            size,
            round: 1,
            tries: 0,
            spent: 0,
            due_at,
            ordering_key: None,
            tenant_version,
            payload,
        }
    }
}

#[derive(Debug, Default)]
pub struct LaneLoad {
    pub jobs: Vec<Job>,
    /// When the first of the rows left in the store is due.
    pub next_due: Option<Millis>,
}

/// An endpoint with something on the queue.
#[derive(Debug, Clone)]
pub struct WaitingLane {
    pub endpoint: i64,
    pub due_at: Millis,
    pub tenant_version: i64,
}

#[derive(Debug, Clone, Default)]
pub struct Backlog {
    pub pending: i64,
    /// Of those not held behind another.
    pub earliest_due: Option<Millis>,
    pub dead_letters: i64,
}

impl Tx<'_> {
    /// `None` once the endpoint or its tenant is erased.
    pub fn lane_settings(&self, endpoint: i64) -> Result<Option<(TenantRecord, EndpointRecord)>> {
        let Some(endpoint) = self.endpoints(&[endpoint])?.pop() else { return Ok(None) };
        Ok(self.tenant(&endpoint.tenant_id)?.map(|tenant| (tenant, endpoint)))
    }

    /// Up to `limit` due jobs other than the `known` ones, earliest first, without their payloads.
    pub fn load_lane(
        &self,
        endpoint: i64,
        known: &[i64],
        limit: usize,
        now: Millis,
    ) -> Result<LaneLoad> {
        let known: std::collections::HashSet<_> = known.iter().collect();
        let sql = format!(
            "SELECT {} FROM (SELECT * FROM queue WHERE held = FALSE AND endpoint = ?1 AND due_at <= ?2
                             ORDER BY due_at, delivery LIMIT ?3) q
             JOIN deliveries d ON d.id = q.delivery",
            Job::COLUMNS
        );
        let mut due =
            self.all(&sql, &params![endpoint, now, known.len() + limit + 1], Job::read)?;
        due.retain(|job| !known.contains(&job.delivery.row));
        due.sort_by_key(|job| (job.due_at, job.delivery.row));
        let next_due = match due.get(limit) {
            Some(left) => Some(left.due_at),
            None => self.number(
                "SELECT due_at FROM queue WHERE held = FALSE AND endpoint = ?1 AND due_at > ?2 ORDER BY due_at LIMIT 1",
                &params![endpoint, now],
            )?,
        };
        due.truncate(limit);
        Ok(LaneLoad { jobs: due, next_due })
    }

    /// Fills in the small payloads, up to `budget` bytes in all.
    pub fn preload(&self, jobs: &mut [Job], mut budget: usize) -> Result<()> {
        let mut fits = |size| {
            size <= PRELOAD_BYTES && budget.checked_sub(size).map(|left| budget = left).is_some()
        };
        let origins: Vec<_> =
            jobs.iter().filter(|job| fits(job.size)).map(|job| job.origin).collect();
        let payloads = self.payloads(&origins)?;
        jobs.iter_mut().for_each(|job| job.payload = payloads.get(&job.origin).cloned());
        Ok(())
    }

    /// Costs one step in an index for each lane, however long its backlog.
    pub fn waiting_lanes(&self) -> Result<Vec<WaitingLane>> {
        self.all(
            "WITH RECURSIVE lanes (endpoint) AS (
                 SELECT CAST(0 AS bigint)
                 UNION ALL
                 SELECT (SELECT q.endpoint FROM queue q WHERE q.held = FALSE AND q.endpoint > l.endpoint
                         ORDER BY q.endpoint LIMIT 1)
                 FROM lanes l WHERE l.endpoint IS NOT NULL
             )
             SELECT l.endpoint,
                 (SELECT due_at FROM queue q WHERE q.held = FALSE AND q.endpoint = l.endpoint ORDER BY due_at LIMIT 1),
                 coalesce((SELECT t.version FROM endpoints e JOIN tenants t ON t.tenant_id = e.tenant_id
                           WHERE e.id = l.endpoint), 0)
             FROM lanes l WHERE l.endpoint > 0",
            &[],
            |row| Ok(WaitingLane { endpoint: row.take()?, due_at: row.take()?, tenant_version: row.take()? }),
        )
    }

    pub fn backlog(&self, tenant_id: Option<&str>) -> Result<Backlog> {
        let (lanes, letters, params) = match tenant_id {
            Some(tenant_id) => (
                "AND endpoint IN (SELECT id FROM endpoints WHERE tenant_id = ?1)",
                "AND tenant_id = ?1",
                params![tenant_id].to_vec(),
            ),
            None => ("", "", Vec::new()),
        };
        let sql = format!(
            "SELECT count(*) + (SELECT count(*) FROM queue WHERE held = TRUE {lanes}), min(due_at),
                 (SELECT count(*) FROM dead_letters WHERE replayed = FALSE {letters})
             FROM queue WHERE held = FALSE {lanes}"
        );
        let backlog = self.first(&sql, &params, |row| {
            Ok(Backlog {
                pending: row.take()?,
                earliest_due: row.take()?,
                dead_letters: row.take()?,
            })
        });
        Ok(backlog?.unwrap_or_default())
    }
}
