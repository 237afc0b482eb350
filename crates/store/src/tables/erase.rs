//! Removing data: by age, by request, or with its tenant. Each call does one small batch.

use std::collections::HashSet;

use super::deliveries::split;
use crate::{
    EventFilter, Listing, MessageFilter, Origin, Page, Queued, Result, Tx,
    postgres::INTAKE_LOCK,
    sql::{Lock, Runs},
};

/// The two large tables, from which deliveries, attempts and dead letters hang.
#[derive(Debug, Clone, Copy)]
pub enum History {
    Messages,
    Events,
}

impl Tx<'_> {
    /// Removes the messages or events with all that refers to them. Returns the endpoints that had
    /// one of them pending.
    pub fn erase(&self, origins: &[Origin]) -> Result<Vec<i64>> {
        self.overwrite_at_commit();
        self.remove(origins)
    }

    fn remove(&self, origins: &[Origin]) -> Result<Vec<i64>> {
        self.delete_fan_outs(origins)?;
        let deliveries = self.delivery_rows_of(origins)?;
        let endpoints = self.numbers(
            "SELECT DISTINCT endpoint FROM queue WHERE delivery = ANY(?1)",
            &params![&deliveries],
        )?;
        self.lock(endpoints.iter().copied().map(Lock::Endpoint))?;
        self.dequeue(&deliveries, None, &mut Queued::default())?;
        self.delete_finished(origins, &deliveries)?;
        Ok(endpoints)
    }

    /// Removes those on the page that were finished before `page.until`, and returns the next
    /// page's `after`.
    pub fn expire(&self, history: History, page: Page) -> Result<Option<i64>> {
        let Listing { items: mut origins, next } = self.history(history, None, page)?;
        if origins.is_empty() {
            return Ok(None);
        }
        let rows = |origins: &[Origin]| {
            split(origins).into_iter().flat_map(|(_, rows)| rows).collect::<Vec<_>>()
        };
        let column = if matches!(history, History::Messages) { "message" } else { "event" };
        let sql = format!(
            "SELECT id, message, event, EXISTS (SELECT 1 FROM queue WHERE delivery = d.id)
                 OR (ended_as IS NOT NULL AND EXISTS (SELECT 1 FROM dead_letters WHERE delivery = d.id AND NOT replayed))
                 OR EXISTS (SELECT 1 FROM attempts WHERE delivery = d.id AND started_at >= ?2)
             FROM deliveries d WHERE {column} = ANY(?1) AND {column} IS NOT NULL"
        );
        let deliveries: Vec<(i64, Origin, bool)> =
            self.all(&sql, &params![&rows(&origins), page.until], |row| {
                Ok((row.take()?, Origin::read(row)?, row.take()?))
            })?;
        let kept: HashSet<_> = deliveries
            .iter()
            .filter(|(.., needed)| *needed)
            .map(|(_, origin, _)| *origin)
            .collect();
        origins.retain(|origin| !kept.contains(origin));
        let deliveries =
            deliveries.iter().filter(|(_, origin, _)| !kept.contains(origin)).map(|(row, ..)| *row);
        self.delete_finished(&origins, &deliveries.collect::<Vec<_>>())?;
        Ok(next)
    }

    fn delete_finished(&self, origins: &[Origin], deliveries: &[i64]) -> Result<()> {
        let [(_, messages), (_, events)] = split(origins);
        // Messages and deliveries share their numbering, so only together do they make long runs.
        let rows: Runs = messages.into_iter().chain(deliveries.iter().copied()).collect();
        // Deliveries first: that waits for an outcome which is being added to one of them.
        self.delete("deliveries", "id", &rows)?;
        self.delete("attempts", "delivery", &rows)?;
        self.delete("dead_letters", "delivery", &rows)?;
        self.delete("messages", "id", &rows)?;
        self.delete("message_payloads", "id", &rows)?;
        let events = events.into_iter().collect();
        self.delete("events", "id", &events)?;
        self.delete("event_payloads", "id", &events)
    }

    fn history(
        &self,
        history: History,
        tenant_id: Option<&str>,
        page: Page,
    ) -> Result<Listing<Origin>> {
        let tenant_id = tenant_id.map(String::from);
        let (rows, origin): (_, fn(i64) -> Origin) = match history {
            History::Messages => (
                self.message_rows(&MessageFilter { tenant_id, ..Default::default() }, page)?,
                Origin::Message,
            ),
            History::Events => (
                self.event_rows(&EventFilter { tenant_id, ..Default::default() }, page)?,
                Origin::Event,
            ),
        };
        Ok(Listing { items: rows.items.into_iter().map(origin).collect(), next: rows.next })
    }

    /// Hides the tenant and ends its keys. False if there is no such tenant.
    pub fn begin_erasing_tenant(&self, tenant_id: &str) -> Result<bool> {
        self.execute("DELETE FROM keys WHERE tenant_id = ?1", &params![tenant_id])?;
        let sql = "UPDATE tenants SET erasing = TRUE, version = version + 1 WHERE tenant_id = ?1";
        Ok(self.execute(sql, &params![tenant_id])? > 0)
    }

    pub fn tenants_being_erased(&self) -> Result<Vec<String>> {
        self.all("SELECT tenant_id FROM tenants WHERE erasing", &[], |row| row.take())
    }

    /// Waits for the shared commits under way on any node, which may not have seen an earlier change.
    pub fn wait_for_intake(&self) -> Result<()> {
        if self.is_sqlite() {
            Ok(())
        } else {
            self.script(&format!("SELECT pg_advisory_xact_lock({INTAKE_LOCK})"))
        }
    }

    /// Erases one page of the tenant's history, and returns the next page's `after`.
    pub fn erase_history(
        &self,
        history: History,
        tenant_id: &str,
        page: Page,
    ) -> Result<Option<i64>> {
        if !self.is_erasing(tenant_id)? {
            return Ok(None);
        }
        let Listing { items, next } = self.history(history, Some(tenant_id), page)?;
        self.remove(&items)?;
        Ok(next)
    }

    /// Once its history is gone, erases a batch of what is left. True when that was the last.
    pub fn finish_erasing_tenant(&self, tenant_id: &str, limit: usize) -> Result<bool> {
        if !self.is_erasing(tenant_id)? {
            return Ok(true);
        }
        let sources = "SELECT id FROM sources WHERE tenant_id = ?1";
        let receipts = format!(
            "DELETE FROM receipts WHERE (source, digest) IN
                 (SELECT source, digest FROM receipts WHERE source IN ({sources}) LIMIT ?2)"
        );
        if self.execute(&receipts, &params![tenant_id, limit])? > 0 {
            return Ok(false);
        }
        self.execute(
            &format!("DELETE FROM rejections WHERE source IN ({sources})"),
            &params![tenant_id],
        )?;
        self.overwrite_at_commit();
        for table in
            ["outbox", "activity", "keys", "endpoint_versions", "endpoints", "sources", "tenants"]
        {
            self.execute(
                &format!("DELETE FROM {table} WHERE tenant_id = ?1"),
                &params![tenant_id],
            )?;
        }
        Ok(true)
    }

    /// Another node may have finished the erasure, and the id may since have gone to a new tenant.
    fn is_erasing(&self, tenant_id: &str) -> Result<bool> {
        Ok(self
            .number("SELECT id FROM tenants WHERE tenant_id = ?1 AND erasing", &params![tenant_id])?
            .is_some())
    }
}
