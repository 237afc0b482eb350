//! Paged lists that stay quick on millions of rows.
//!
//! A page is found in two steps: first the row numbers and sizes, from indexes, and then the rows
//! themselves. Row numbers grow with time, so a cursor, `since` and `until` are all ranges of them.

use std::ops::RangeInclusive;

use super::{Tx, Value, backdated::SHOWN_TIME};
use crate::{Millis, Result};

/// The shift in the SQLite schema's bucketed indexes.
const BUCKET_BITS: u32 = 11;
/// A page ends early once its items reach this size.
const PAGE_BYTES: i64 = 4 << 20;
/// How many rows one page looks at for a condition that no index serves.
const MOST_EXAMINED: usize = 10_000;

#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub limit: usize,
    /// The last row of the page before.
    pub after: Option<i64>,
    /// The last row that it may hold.
    pub through: Option<i64>,
    pub descending: bool,
    /// Inclusive.
    pub since: Option<Millis>,
    /// Exclusive.
    pub until: Option<Millis>,
}

impl Page {
    pub fn of(limit: usize) -> Self {
        Self { limit, after: None, through: None, descending: false, since: None, until: None }
    }
}

#[derive(Debug)]
pub struct Listing<T> {
    pub items: Vec<T>,
    /// The next page's `after`.
    pub next: Option<i64>,
}

impl Listing<i64> {
    /// Replaces row numbers with what `fetch` finds for them, which it returns in ascending order.
    pub(crate) fn fetch<T>(
        self,
        fetch: impl FnOnce(&[i64]) -> Result<Vec<T>>,
    ) -> Result<Listing<T>> {
        let mut items = fetch(&self.items)?;
        if self.items.first() > self.items.last() {
            items.reverse();
        }
        Ok(Listing { items, next: self.next })
    }
}

/// How the rows are best reached.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scan {
    /// Leave it to the database.
    Plain,
    /// On SQLite, through an index that starts with a bucket.
    Bucketed,
    /// Deliveries, by walking the queue as `q`.
    Queued,
}

/// How the times of a table's rows relate to their numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dating {
    /// `created_at` grows with the number.
    InOrder,
    /// It does, but some rows show a [`dated_at`](super::backdated) instead.
    SomeBackdated,
    /// It does not, so every row is looked at. This suits only small tables.
    Unordered,
}

/// Selects from one table, as `t`.
#[derive(Clone)]
pub(crate) struct Select<'a> {
    table: &'static str,
    size: &'static str,
    scan: Scan,
    dating: Dating,
    conditions: String,
    params: Vec<Value<'a>>,
}

impl<'a> Select<'a> {
    pub fn from(table: &'static str) -> Self {
        let (scan, dating) = (Scan::Plain, Dating::InOrder);
        Self { table, size: "0", scan, dating, conditions: String::new(), params: Vec::new() }
    }

    /// The expression for an item's size in bytes.
    pub fn sized_by(self, size: &'static str) -> Self {
        Self { size, ..self }
    }

    pub fn scan(self, scan: Scan) -> Self {
        Self { scan, ..self }
    }

    pub fn dating(self, dating: Dating) -> Self {
        Self { dating, ..self }
    }

    pub fn when(mut self, wanted: bool, condition: &str) -> Self {
        if wanted {
            self.conditions += " AND ";
            self.conditions += condition;
        }
        self
    }

    /// Adds a condition with one `?`, if there is a value for it.
    pub fn filter(mut self, condition: &str, value: impl Into<Value<'a>>) -> Self {
        let value = value.into();
        if matches!(value, Value::Null) {
            return self;
        }
        self.params.push(value);
        let numbered = condition.replace('?', &format!("?{}", self.params.len()));
        self.when(true, &numbered)
    }

    pub fn page(self, tx: &Tx, page: Page) -> Result<Listing<i64>> {
        let rows = tx.row_range(self.table, self.dating, page)?;
        let time = if self.dating == Dating::SomeBackdated { SHOWN_TIME } else { "t.created_at" };
        let select = self.filter(&format!("{time} >= ?"), page.since);
        let select = select.filter(&format!("{time} < ?"), page.until);
        // One more than the page holds shows whether another follows.
        let wanted = page.limit + 1;
        let found = if select.scan == Scan::Bucketed && tx.is_sqlite() {
            select.by_buckets(tx, rows, page.descending, wanted)?
        } else {
            select.rows(tx, rows, None, page.descending, wanted)?
        };

        Ok(first_page_of(&found, page.limit))
    }

    /// Like [`Self::page`], with further conditions that no index serves, which `unindexed` has.
    /// A page looks at a bounded number of rows, so it may be short or empty although another follows.
    pub fn sifted_page(self, tx: &Tx, unindexed: Self, page: Page) -> Result<Listing<i64>> {
        if unindexed.conditions.is_empty() {
            return self.page(tx, page);
        }
        let Self { table, size, .. } = self;
        let order = if page.descending { "DESC" } else { "ASC" };
        let sql = format!(
            "SELECT t.id, CAST({size} AS bigint) FROM {table} t WHERE t.id = ANY(?{}){} ORDER BY t.id + 0 {order}",
            unindexed.params.len() + 1,
            unindexed.conditions
        );
        let (mut found, mut examined) = (Vec::new(), 0);
        let mut step = Page { limit: page.limit + 1, ..page };
        loop {
            let candidates = self.clone().sized_by("0").page(tx, step)?;
            let params = [&unindexed.params[..], &params![&candidates.items]].concat();
            found.extend(tx.all(&sql, &params, |row| Ok((row.take()?, row.take()?)))?);
            examined += candidates.items.len();
            if found.len() > page.limit || candidates.next.is_none() || examined >= MOST_EXAMINED {
                let listing = first_page_of(&found, page.limit);
                return Ok(Listing { next: listing.next.or(candidates.next), ..listing });
            }
            let limit = (step.limit * 4).min(MOST_EXAMINED - examined);
            step = Page { limit, after: candidates.next, ..page };
        }
    }

    /// Probes runs of buckets that double in length, until the page is full.
    fn by_buckets(
        &self,
        tx: &Tx,
        rows: RangeInclusive<i64>,
        descending: bool,
        wanted: usize,
    ) -> Result<Vec<(i64, i64)>> {
        let (mut low, mut high) = rows.into_inner();
        // A restore leaves a gap of billions of buckets, so each run starts at a row that exists.
        let (table, order) = (self.table, if descending { "DESC" } else { "ASC" });
        let seek = format!(
            "SELECT id FROM {table} WHERE id BETWEEN ?1 AND ?2 ORDER BY id {order} LIMIT 1"
        );
        let mut found = Vec::new();
        let mut run = 1;
        while found.len() < wanted
            && let Some(row) = tx.number(&seek, &params![low, high])?
        {
            let first = (row >> BUCKET_BITS) - if descending { run - 1 } else { 0 };
            let buckets = Some(Value::list(first..first + run));
            found.extend(self.rows(tx, low..=high, buckets, descending, wanted - found.len())?);
            if descending {
                high = (first << BUCKET_BITS) - 1;
            } else {
                low = (first + run) << BUCKET_BITS;
            }
            run = (run * 2).min(64);
        }
        Ok(found)
    }

    fn rows(
        &self,
        tx: &Tx,
        rows: RangeInclusive<i64>,
        buckets: Option<Value>,
        descending: bool,
        wanted: usize,
    ) -> Result<Vec<(i64, i64)>> {
        let Self { table, size, conditions, .. } = self;
        let [low, high, limit, run] = [1, 2, 3, 4].map(|n| self.params.len() + n);
        // `+ 0` keeps the planner off the primary key, which it would otherwise prefer.
        let (from, row) = match (&buckets, self.scan) {
            (Some(_), _) => {
                (format!("{table} t WHERE t.id >> {BUCKET_BITS} = ANY(?{run})"), "t.id + 0")
            }
            (None, Scan::Queued) => {
                (format!("queue q CROSS JOIN {table} t WHERE t.id = q.delivery"), "q.delivery")
            }
            (None, _) => (format!("{table} t WHERE TRUE"), "t.id"),
        };
        let order = if descending { "DESC" } else { "ASC" };
        let sql = format!(
            "SELECT {row}, CAST({size} AS bigint) FROM {from}{conditions}
             AND {row} BETWEEN ?{low} AND ?{high} ORDER BY {row} {order} LIMIT ?{limit}"
        );
        let bounds = params![*rows.start(), *rows.end(), wanted];
        let params: Vec<_> = self.params.iter().cloned().chain(bounds).chain(buckets).collect();
        tx.all(&sql, &params, |row| Ok((row.take()?, row.take()?)))
    }
}

/// Takes row numbers with their sizes.
fn first_page_of(found: &[(i64, i64)], limit: usize) -> Listing<i64> {
    let mut bytes = 0;
    let fitting = found.iter().take(limit).take_while(|(_, size)| {
        let has_room = bytes < PAGE_BYTES;
        bytes += size;
        has_room
    });
    let items: Vec<i64> = fitting.map(|(row, _)| *row).collect();
    let next = items.last().copied().filter(|_| items.len() < found.len());
    Listing { items, next }
}

impl Tx<'_> {
    /// The row numbers that the page can hold.
    fn row_range(&self, table: &str, dating: Dating, page: Page) -> Result<RangeInclusive<i64>> {
        let ends = format!("SELECT (SELECT min(id) FROM {table}), (SELECT max(id) FROM {table})");
        let ends = self.first(&ends, &[], |row| {
            Ok(row.take::<Option<i64>>()?.zip(row.take::<Option<i64>>()?))
        })?;
        let (mut low, mut high) = ends.flatten().unwrap_or((1, 0));
        high = page.through.map_or(high, |last| high.min(last));
        match page.after {
            Some(after) if page.descending => high = high.min(after.saturating_sub(1)).max(0),
            Some(after) => low = low.max(after.saturating_add(1)),
            None => {}
        }
        if page.since.or(page.until).is_none() || dating == Dating::Unordered {
            return Ok(low..=high);
        }
        let period = self.rows_stored_in_period(table, page, low..=high)?;
        let backdated = match dating {
            Dating::SomeBackdated => self.backdated_rows(table, page)?,
            _ => None,
        };
        let (first, last) = match backdated.map(RangeInclusive::into_inner) {
            None => return Ok(period),
            Some(ends) if period.is_empty() => ends,
            Some((first, last)) => (first.min(*period.start()), last.max(*period.end())),
        };
        Ok(first.max(low)..=last.min(high))
    }

    fn rows_stored_in_period(
        &self,
        table: &str,
        page: Page,
        rows: RangeInclusive<i64>,
    ) -> Result<RangeInclusive<i64>> {
        let ((mut low, mut high), slack) = (rows.into_inner(), self.clock_slack()?);
        if let Some(since) = page.since {
            low = self.first_row_since(table, since - slack, low..=high)?;
        }
        if let Some(until) = page.until {
            high = self.first_row_since(table, until + slack, low..=high)? - 1;
        }
        Ok(low..=high)
    }

    /// A binary search on the primary key, which spares every insert an index on the time.
    fn first_row_since(&self, table: &str, time: Millis, rows: RangeInclusive<i64>) -> Result<i64> {
        let sql = format!("SELECT created_at FROM {table} WHERE id >= ?1 ORDER BY id LIMIT 1");
        let (mut low, mut end) = (*rows.start(), rows.end() + 1);
        while low < end {
            let middle = low.midpoint(end);
            match self.number(&sql, &params![middle])? {
                Some(created_at) if created_at < time => low = middle + 1,
                _ => end = middle,
            }
        }
        Ok(low)
    }
}
