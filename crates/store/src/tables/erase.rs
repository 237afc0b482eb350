//! Removing data by request, or with its tenant. Each call does one small portion.

use super::deliveries::split;
use crate::{
    HistoryOf, Listing, Origin, Page, Queued, Result, Tx,
    postgres::INTAKE_LOCK,
    sql::{Lock, Runs, Value},
};

/// Attempts are cheaper to delete than deliveries, having one index.
const ATTEMPTS_FOR_EACH_DELIVERY: usize = 2;

/// The outcome of one portion of a walk.
pub struct Removed {
    /// Messages or events.
    pub count: usize,
    /// The next page's `after`, unless the walk is over.
    pub next: Option<i64>,
}

/// All but a tenant's history, activity, receipts and held requests, as each table, its key and what marks the tenant's rows.
/// What is found through sources and endpoints comes before those.
const BELONGINGS: &[(&str, &str, &str)] = &[
    ("rejections", "id", "source IN (SELECT id FROM sources WHERE tenant_id = ?1)"),
    ("failing_sources", "source", "source IN (SELECT id FROM sources WHERE tenant_id = ?1)"),
    (
        "reserved_event_ids",
        "source, first_id",
        "source IN (SELECT id FROM sources WHERE tenant_id = ?1)",
    ),
    (
        "activations",
        "endpoint, created_at",
        "endpoint IN (SELECT id FROM endpoints WHERE tenant_id = ?1)",
    ),
    ("lane_holds", "endpoint, task", "endpoint IN (SELECT id FROM endpoints WHERE tenant_id = ?1)"),
    ("outbox", "id", "tenant_id = ?1"),
    ("tasks", "id", "tenant_id = ?1"),
    ("first_results", "digest", "tenant_id = ?1"),
    ("erased_keys", "digest", "tenant_id = ?1"),
    ("keys", "id", "tenant_id = ?1"),
    ("endpoint_versions", "endpoint, version", "tenant_id = ?1"),
    ("endpoints", "id", "tenant_id = ?1"),
    ("sources", "id", "tenant_id = ?1"),
    ("tenants", "id", "tenant_id = ?1"),
];

impl Tx<'_> {
    /// Removes the messages or events with all that refers to them. Returns the endpoints that had
    /// one of them pending.
    pub fn erase(&self, origins: &[Origin]) -> Result<Vec<i64>> {
        self.overwrite_at_commit();
        self.erase_whole(origins)
    }

    /// Like [`Self::erase`], for as many of them as one step can take, which it counts. The erased
    /// bytes leave SQLite's log with the step that `is_last`.
    pub fn erase_some(
        &self,
        origins: Vec<Origin>,
        page: Page,
        is_last: bool,
    ) -> Result<(usize, Vec<i64>)> {
        let Portion { origins, deliveries, is_heavy, .. } =
            self.portion(Listing { items: origins, next: None }, page)?;
        if is_heavy {
            return self.delete_some_attempts(&deliveries, page).map(|_| (0, Vec::new()));
        }
        let endpoints = if is_last { self.erase(&origins) } else { self.erase_whole(&origins) };
        Ok((origins.len(), endpoints?))
    }

    fn erase_whole(&self, origins: &[Origin]) -> Result<Vec<i64>> {
        let [(_, messages), _] = split(origins);
        self.remember_erased(&messages)?;
        self.delete_fan_outs(origins)?;
        let deliveries = self.delivery_rows_of(origins)?;
        let endpoints = self.endpoints_awaiting(&deliveries)?;
        self.lock(endpoints.iter().copied().map(Lock::Endpoint))?;
        self.dequeue(&deliveries, None, &mut Queued::default())?;
        self.delete_finished(origins, &deliveries)?;
        Ok(endpoints)
    }

    /// Removes a page of the history of a tenant or a source that is being erased, whatever its state.
    pub fn erase_history(&self, of: HistoryOf, page: Page) -> Result<Removed> {
        let listed = self.history(of, page)?;
        self.delete_fan_outs(&listed.items)?;
        let Portion { origins, deliveries, is_heavy, next } = self.portion(listed, page)?;
        if is_heavy {
            return self.delete_some_attempts(&deliveries, page);
        }
        // Nothing of this owner is sent any more, so no held row needs to be let go.
        self.delete("queue", "delivery", &deliveries.iter().copied().collect())?;
        self.delete_finished(&origins, &deliveries)?;
        Ok(Removed { count: origins.len(), next })
    }

    pub(super) fn portion(&self, listed: Listing<Origin>, page: Page) -> Result<Portion> {
        let Listing { items: mut origins, next } = listed;
        let listed = origins.len();
        self.keep_first_deliveries(&mut origins, page.limit)?;
        loop {
            let deliveries = self.delivery_rows_of(&origins)?;
            let is_heavy = self.has_too_many_attempts(&deliveries, page)?;
            if !is_heavy || origins.len() == 1 {
                let last = origins.last().map(|origin| origin.row());
                let next = if origins.len() < listed { last } else { next };
                return Ok(Portion { origins, deliveries, is_heavy, next });
            }
            origins.truncate(origins.len() / 2);
        }
    }

    pub(super) fn has_too_many_attempts(&self, deliveries: &[i64], page: Page) -> Result<bool> {
        let sql = "SELECT delivery FROM attempts WHERE delivery = ANY(?1) LIMIT 1 OFFSET ?2";
        let most = page.limit * ATTEMPTS_FOR_EACH_DELIVERY;
        Ok(self.number(sql, &params![deliveries, most])?.is_some())
    }

    /// Its deliveries stay until they can go with it, or a backfill could take it for missed.
    pub(super) fn delete_some_attempts(&self, deliveries: &[i64], page: Page) -> Result<Removed> {
        for table in ["attempts", "attempt_requests"] {
            let sql = format!(
                "DELETE FROM {table} WHERE (delivery, round, number) IN
                     (SELECT delivery, round, number FROM {table} WHERE delivery = ANY(?1) LIMIT ?2)"
            );
            self.execute(&sql, &params![deliveries, page.limit * ATTEMPTS_FOR_EACH_DELIVERY])?;
        }
        Ok(Removed { count: 0, next: page.after.or(Some(0)) })
    }

    pub(super) fn delete_finished(&self, origins: &[Origin], deliveries: &[i64]) -> Result<()> {
        let [(_, messages), (_, events)] = split(origins);
        // Messages and deliveries share their numbering, so only together do they make long runs.
        let rows: Runs = messages.into_iter().chain(deliveries.iter().copied()).collect();
        self.delete_deliveries(&rows)?;
        self.delete("messages", "id", &rows)?;
        self.delete("message_extras", "id", &rows)?;
        self.delete("message_payloads", "id", &rows)?;
        let events = events.into_iter().collect();
        self.delete("events", "id", &events)?;
        self.delete("event_payloads", "id", &events)
    }

    pub(super) fn delete_deliveries(&self, rows: &Runs) -> Result<()> {
        // Deliveries first: that waits for an outcome which is being added to one of them.
        self.delete("deliveries", "id", rows)?;
        self.delete("attempts", "delivery", rows)?;
        self.delete("attempt_requests", "delivery", rows)?;
        self.delete("dead_letters", "delivery", rows)
    }

    /// Removes a message's payload, and keeps its log. Returns the endpoints that have it pending.
    pub fn erase_payload(&self, message: i64) -> Result<Vec<i64>> {
        self.overwrite_at_commit();
        self.execute("DELETE FROM message_payloads WHERE id = ?1", &params![message])?;
        let deliveries = self.delivery_rows_of(&[Origin::Message(message)])?;
        self.forget_requests(&deliveries)?;
        self.endpoints_awaiting(&deliveries)
    }

    /// A transformed request is another copy of its payload, and a script's error may quote it. That
    /// error is the only response that comes without a status.
    pub(super) fn forget_requests(&self, deliveries: &[i64]) -> Result<()> {
        let sql = "DELETE FROM attempt_requests WHERE delivery = ANY(?1)";
        self.execute(sql, &params![deliveries])?;
        let sql = "UPDATE attempts SET sealed_response = NULL
                   WHERE delivery = ANY(?1) AND http_status IS NULL AND sealed_response IS NOT NULL";
        self.execute(sql, &params![deliveries]).map(drop)
    }

    fn endpoints_awaiting(&self, deliveries: &[i64]) -> Result<Vec<i64>> {
        let sql = "SELECT DISTINCT endpoint FROM queue WHERE delivery = ANY(?1)";
        self.numbers(sql, &params![deliveries])
    }

    /// Hides the tenant, and ends its keys and its tasks. Returns its row, if there is such a tenant.
    pub fn begin_erasing_tenant(&self, tenant_id: &str) -> Result<Option<i64>> {
        let sql = "UPDATE tenants SET erasing = TRUE, uid = NULL, version = version + 1 WHERE tenant_id = ?1 RETURNING id";
        let Some(row) = self.number(sql, &params![tenant_id])? else { return Ok(None) };
        self.execute("DELETE FROM keys WHERE tenant_id = ?1", &params![tenant_id])?;
        let sql = "DELETE FROM tasks WHERE tenant_id = ?1 AND status = 'running'";
        self.execute(sql, &params![tenant_id]).map(|_| Some(row))
    }

    /// The id of the tenant with this row, while it is being erased.
    pub fn tenant_being_erased(&self, row: i64) -> Result<Option<String>> {
        let sql = "SELECT tenant_id FROM tenants WHERE id = ?1 AND erasing";
        self.first(sql, &params![row], |row| row.take())
    }

    /// Waits for the shared commits under way on any node, which may not have seen an earlier
    /// change. New ones then wait until this transaction ends.
    pub fn wait_for_intake(&self) -> Result<()> {
        if !self.is_sqlite() {
            self.script(&format!("SELECT pg_advisory_xact_lock({INTAKE_LOCK})"))?;
        }
        Ok(())
    }

    /// Erases the tenant's counts of up to `limit` minutes, and returns the minute to go on from.
    pub fn erase_activity(&self, tenant_id: &str, from: i64, limit: usize) -> Result<Option<i64>> {
        let sql = "SELECT min(minute) FROM activity WHERE minute >= ?1";
        let Some(first) = self.number(sql, &params![from])? else { return Ok(None) };
        let end = first + limit as i64;
        let sql = "DELETE FROM activity WHERE minute = ANY(?2) AND tenant_id = ?1";
        self.execute(sql, &params![tenant_id, Value::list(first..end)]).map(|_| Some(end))
    }

    /// Once its history is gone, erases up to `limit` rows of what is left. True when that was all.
    pub fn finish_erasing_tenant(&self, tenant_id: &str, mut limit: usize) -> Result<bool> {
        // One source at a time, or SQLite would read all of its receipts in each step.
        let sql = "SELECT id FROM sources s WHERE tenant_id = ?1
                   AND EXISTS (SELECT 1 FROM receipts WHERE source = s.id) LIMIT 1";
        if let Some(source) = self.number(sql, &params![tenant_id])? {
            return self.erase_receipts(source, limit).map(|_| false);
        }
        let sql = "SELECT id FROM sources s WHERE tenant_id = ?1
                   AND EXISTS (SELECT 1 FROM held_totals WHERE source = s.id) LIMIT 1";
        if let Some(source) = self.number(sql, &params![tenant_id])? {
            return self.shrink_held(Some(source), 0).map(|_| false);
        }
        for (table, key, is_its) in BELONGINGS {
            if limit == 0 {
                return Ok(false);
            }
            let sql = format!(
                "DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE {is_its} LIMIT ?2)"
            );
            limit -= self.execute(&sql, &params![tenant_id, limit])?;
        }
        self.overwrite_at_commit();
        Ok(true)
    }
}

/// The start of a page, with few enough rows for one transaction.
pub(super) struct Portion {
    pub origins: Vec<Origin>,
    pub deliveries: Vec<i64>,
    /// It is a single message or event, whose attempts alone are too many.
    pub is_heavy: bool,
    pub next: Option<i64>,
}
