//! Removing finished work by age. Each call does one small portion.

use std::collections::HashSet;

use super::erase::Portion;
use crate::{History, HistoryOf, Listing, Millis, Origin, Page, Removed, Result, Tx, sql::Dating};

/// What is older than these goes.
#[derive(Clone, Copy)]
pub struct Cutoffs {
    pub history: Millis,
    pub payloads: Millis,
    pub audit: Millis,
    pub tasks: Millis,
    pub activity_minute: i64,
}

impl Tx<'_> {
    /// Whether retention may find something.
    pub fn has_old_rows(&self, cutoffs: Cutoffs) -> Result<bool> {
        let sql = "SELECT CAST(1 AS bigint) WHERE (SELECT created_at FROM messages ORDER BY id LIMIT 1) < ?1
                   OR (SELECT created_at FROM events ORDER BY id LIMIT 1) < ?1
                   OR (SELECT min(created_at) FROM erased_keys) < ?1
                   OR (SELECT created_at FROM messages WHERE id = (SELECT min(id) FROM message_payloads)) < ?2
                   OR (SELECT created_at FROM events WHERE id = (SELECT min(id) FROM event_payloads)) < ?2
                   OR (SELECT created_at FROM audit ORDER BY id LIMIT 1) < ?3
                   OR (SELECT min(finished_at) FROM tasks WHERE finished_at IS NOT NULL) < ?4
                   OR (SELECT min(minute) FROM activity) < ?5";
        let Cutoffs { history, payloads, audit, tasks, activity_minute } = cutoffs;
        Ok(self.number(sql, &params![history, payloads, audit, tasks, activity_minute])?.is_some())
    }

    /// Removes those on the page that were stored and finished before `page.until`, with about
    /// `page.limit` deliveries at most.
    pub fn expire(&self, history: History, page: Page) -> Result<Removed> {
        let of = HistoryOf { history, tenant_id: None, source: None };
        let Portion { origins, deliveries, is_heavy, next } =
            self.finished_portion(self.history_by(of, Dating::InOrder, page)?, page)?;
        if is_heavy && !origins.is_empty() {
            return self.delete_some_attempts(&deliveries, page);
        }
        self.delete_finished(&origins, &deliveries)?;
        Ok(Removed { count: origins.len(), next })
    }

    /// Like [`Self::expire`], for their payloads alone.
    pub fn expire_payloads(&self, history: History, page: Page) -> Result<Removed> {
        // The walk is over the payloads, so that a later run does not meet the same rows again.
        let (table, payloads) = history.tables();
        let sql = format!(
            "SELECT id, size FROM {table} WHERE created_at < ?3
             AND id IN (SELECT id FROM {payloads} WHERE id > ?1 ORDER BY id LIMIT ?2) ORDER BY id"
        );
        let values = params![page.after.unwrap_or(0), page.limit, page.until];
        let rows = self.rows_that_fit(&sql, &values, 4 << 20)?;
        let origin = if history == History::Messages { Origin::Message } else { Origin::Event };
        let listed =
            Listing { next: rows.last().copied(), items: rows.into_iter().map(origin).collect() };
        let Portion { origins, deliveries, next, .. } = self.finished_portion(listed, page)?;
        self.delete(payloads, "id", &origins.iter().map(|origin| origin.row()).collect())?;
        self.forget_requests(&deliveries)?;
        Ok(Removed { count: origins.len(), next })
    }

    /// Leaves out what is pending, is an unreplayed dead letter, or was attempted since `page.until`.
    fn finished_portion(&self, listed: Listing<Origin>, page: Page) -> Result<Portion> {
        // Before the deliveries are read, so that those of an expansion in between are not missed.
        let unexpanded = self.unexpanded(&listed.items)?;
        let mut portion = self.portion(listed, page)?;
        let sql = "SELECT id, message, event, EXISTS (SELECT 1 FROM queue WHERE delivery = d.id)
                OR (ended_as IS NOT NULL AND EXISTS (SELECT 1 FROM dead_letters WHERE delivery = d.id AND NOT replayed))
                OR coalesce((SELECT started_at >= ?2 FROM attempts WHERE delivery = d.id
                             ORDER BY round DESC, number DESC LIMIT 1), FALSE)
            FROM deliveries d WHERE id = ANY(?1)";
        let deliveries: Vec<(i64, Origin, bool)> =
            self.all(sql, &params![&portion.deliveries, page.until], |row| {
                Ok((row.take()?, Origin::read(row)?, row.take()?))
            })?;
        let needed = deliveries.iter().filter(|(.., is_needed)| *is_needed);
        let kept: HashSet<_> = needed.map(|(_, origin, _)| *origin).chain(unexpanded).collect();
        portion.origins.retain(|origin| !kept.contains(origin));
        let finished = deliveries.iter().filter(|(_, origin, _)| !kept.contains(origin));
        Ok(Portion { deliveries: finished.map(|(row, ..)| *row).collect(), ..portion })
    }
}
