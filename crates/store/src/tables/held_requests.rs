//! Refused requests that a later secret may still verify, within a budget of bytes.
//!
//! Anyone can cause these rows. So each call changes a bounded number of bytes, and room is made
//! before anything is added.

use std::collections::BTreeMap;

use crate::{
    Millis, Result, Tx,
    sql::{Insert, Sequence},
};

/// What one call reads or deletes at most. A single request may be larger.
const STEP_ROWS: usize = 1000;
const STEP_BYTES: usize = 2 << 20;

#[derive(Debug, Clone)]
pub struct HeldRequest {
    pub source: i64,
    pub arrived_at: Millis,
    pub sealed: Vec<u8>,
}

/// How much may be held, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct HeldBudget {
    pub in_all: usize,
    pub per_source: usize,
}

const HELD_REQUESTS: Insert<5> = Insert {
    table: "held_requests",
    columns: [
        ("id", "bigint"),
        ("source", "bigint"),
        ("size", "bigint"),
        ("created_at", "bigint"),
        ("sealed", "bytea"),
    ],
    skip_existing: false,
};

impl HeldRequest {
    /// What a request of this length costs of the budget, with its encryption, row and index entry.
    pub fn size_of(length: usize) -> usize {
        length + 128
    }

    fn size(&self) -> usize {
        Self::size_of(self.sealed.len())
    }
}

/// The number and the size of requests, by source.
#[derive(Default)]
struct Totals(BTreeMap<i64, (i64, i64)>);

impl Totals {
    fn add(&mut self, source: i64, requests: i64, size: i64) {
        let sums = self.0.entry(source).or_default();
        *sums = (sums.0 + requests, sums.1 + size);
    }
}

impl Tx<'_> {
    /// Drops the oldest requests to make room, and adds these, which must fit the budget by
    /// themselves. False if that takes another call, and nothing was added yet.
    pub fn hold_requests(&self, requests: &[HeldRequest], budget: HeldBudget) -> Result<bool> {
        self.keep_reserve()?;
        let mut totals = Totals::default();
        requests.iter().for_each(|request| totals.add(request.source, 1, request.size() as i64));
        let sql = "SELECT s.id FROM sources s CROSS JOIN tenants t
                   WHERE s.id = ANY(?1) AND t.tenant_id = s.tenant_id AND NOT t.erasing AND NOT s.erasing";
        let existing = self.numbers(sql, &params![&Vec::from_iter(totals.0.keys().copied())])?;
        totals.0.retain(|source, _| existing.contains(source));
        if !self.make_room(&totals, budget)? {
            return Ok(false);
        }
        let requests = Vec::from_iter(requests.iter().filter(|it| existing.contains(&it.source)));
        let ids = self.next_rows(Sequence::HeldRequests, requests.len())?;
        let rows = (requests.iter().zip(ids))
            .map(|(it, id)| params![id, it.source, it.size(), it.arrived_at, &it.sealed]);
        self.insert(&HELD_REQUESTS, rows)?;
        self.add_to_held_totals(&totals).map(|()| true)
    }

    /// Drops some of what arrived before `cutoff`, or is over a lowered budget. True once none is left.
    pub fn trim_held_requests(&self, budget: HeldBudget, cutoff: Millis) -> Result<bool> {
        let sql = "SELECT id, size FROM (SELECT id, size, created_at FROM held_requests ORDER BY id LIMIT ?2) oldest
                   WHERE created_at < ?1 ORDER BY id";
        let expired = self.rows_that_fit(sql, &params![cutoff, STEP_ROWS], STEP_BYTES)?;
        if !expired.is_empty() {
            return self.drop_held_requests(&expired).map(|_| false);
        }
        let sql = "SELECT source FROM held_totals WHERE size > ?1 LIMIT 1";
        match self.number(sql, &params![budget.per_source])? {
            Some(source) => self.shrink_held(Some(source), budget.per_source as i64).map(|_| false),
            None => self.shrink_held(None, budget.in_all as i64),
        }
    }

    fn make_room(&self, new: &Totals, budget: HeldBudget) -> Result<bool> {
        for (source, (_, size)) in &new.0 {
            if !self.shrink_held(Some(*source), budget.per_source as i64 - size)? {
                return Ok(false);
            }
        }
        let size: i64 = new.0.values().map(|(_, size)| size).sum();
        self.shrink_held(None, budget.in_all as i64 - size)
    }

    /// Takes a step toward holding at most `most` bytes, of one source or of all. True once that is so.
    pub(super) fn shrink_held(&self, source: Option<i64>, most: i64) -> Result<bool> {
        let (condition, of_source) = match source {
            Some(source) => ("WHERE source = ?1", params![source].to_vec()),
            None => ("", Vec::new()),
        };
        let sql = format!("SELECT CAST(sum(size) AS bigint) FROM held_totals {condition}");
        let excess = self.number(&sql, &of_source)?.unwrap_or(0) - most.max(0);
        if excess <= 0 {
            return Ok(true);
        }
        let sql =
            format!("SELECT id, size FROM held_requests {condition} ORDER BY id LIMIT {STEP_ROWS}");
        let oldest = self.rows_that_fit(&sql, &of_source, STEP_BYTES.min(excess as usize))?;
        Ok(oldest.is_empty() || self.drop_held_requests(&oldest)? >= excess)
    }

    /// Returns the size of those that were still there.
    pub fn drop_held_requests(&self, ids: &[i64]) -> Result<i64> {
        let mut totals = Totals::default();
        let sql = "DELETE FROM held_requests WHERE id = ANY(?1) RETURNING source, size";
        self.all(sql, &params![ids], |row| {
            totals.add(row.take()?, -1, -row.take::<i64>()?);
            Ok(())
        })?;
        self.add_to_held_totals(&totals)?;
        Ok(totals.0.values().map(|(_, size)| -size).sum())
    }

    fn add_to_held_totals(&self, changes: &Totals) -> Result<()> {
        for (&source, &(requests, size)) in &changes.0 {
            let sql = "INSERT INTO held_totals VALUES (?1, ?2, ?3) ON CONFLICT (source)
                       DO UPDATE SET requests = held_totals.requests + ?2, size = held_totals.size + ?3";
            self.execute(sql, &params![source, requests, size])?;
            let sql = "DELETE FROM held_totals WHERE source = ?1 AND requests = 0";
            self.execute(sql, &params![source])?;
        }
        Ok(())
    }

    /// Of one source, or of all.
    pub fn count_held_requests(&self, source: Option<i64>) -> Result<i64> {
        let count = match source {
            Some(source) => {
                self.number("SELECT requests FROM held_totals WHERE source = ?1", &params![source])
            }
            None => self.number("SELECT CAST(sum(requests) AS bigint) FROM held_totals", &[]),
        };
        Ok(count?.unwrap_or(0))
    }

    /// The tenant's first source from this id on that holds any.
    pub fn next_holding_source(&self, tenant_id: &str, from: i64) -> Result<Option<i64>> {
        let sql = "SELECT min(id) FROM sources WHERE tenant_id = ?1 AND id >= ?2 AND id IN (SELECT source FROM held_totals)";
        self.number(sql, &params![tenant_id, from])
    }

    /// The highest id, or 0.
    pub fn newest_held_request(&self, source: i64) -> Result<i64> {
        let sql = "SELECT max(id) FROM held_requests WHERE source = ?1";
        Ok(self.number(sql, &params![source])?.unwrap_or(0))
    }

    /// The source's next requests after the id `after`, oldest first, each with its id.
    pub fn held_requests(
        &self,
        source: i64,
        after: i64,
        limit: usize,
    ) -> Result<Vec<(i64, HeldRequest)>> {
        let sql =
            "SELECT id, size FROM held_requests WHERE source = ?1 AND id > ?2 ORDER BY id LIMIT ?3";
        let ids = self.rows_that_fit(sql, &params![source, after, limit], STEP_BYTES)?;
        let sql = "SELECT id, created_at, sealed FROM held_requests WHERE id = ANY(?1) ORDER BY id";
        self.all(sql, &params![&ids], |row| {
            Ok((row.take()?, HeldRequest { source, arrived_at: row.take()?, sealed: row.take()? }))
        })
    }
}
