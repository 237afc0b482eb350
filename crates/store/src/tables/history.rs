//! Walking through messages and events in portions that one short transaction can handle.
//!
//! A message may have one delivery or a thousand, so a portion is measured in deliveries and bytes.

use std::collections::HashMap;

use super::deliveries::split;
use crate::{EventFilter, Listing, MessageFilter, Origin, Page, Result, Tx, sql::Dating};

/// The two large tables, from which deliveries, attempts and dead letters hang.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum History {
    Messages,
    Events,
}

/// Whose messages or events to walk through.
#[derive(Debug, Clone, Copy)]
pub struct HistoryOf<'a> {
    pub history: History,
    pub tenant_id: Option<&'a str>,
    pub source: Option<i64>,
}

/// What an endpoint has got of a message or an event.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coverage {
    Missed,
    /// This delivery, which a deactivation cancelled, and no other.
    Interrupted(i64),
    Covered,
}

impl Origin {
    /// In the table of messages or of events.
    pub fn row(self) -> i64 {
        let (Self::Message(row) | Self::Event(row)) = self;
        row
    }
}

impl Tx<'_> {
    /// A page, oldest first. It ends early where its payloads grow large.
    pub fn history(&self, of: HistoryOf, page: Page) -> Result<Listing<Origin>> {
        self.history_by(of, Dating::SomeBackdated, page)
    }

    /// With [`Dating::InOrder`], the period is that in which events were stored, whatever they show.
    pub(super) fn history_by(
        &self,
        of: HistoryOf,
        dating: Dating,
        page: Page,
    ) -> Result<Listing<Origin>> {
        let (tenant_id, source) = (of.tenant_id.map(String::from), of.source);
        let (rows, origin): (_, fn(i64) -> Origin) = match of.history {
            History::Messages => (
                self.message_rows(&MessageFilter { tenant_id, ..Default::default() }, page)?,
                Origin::Message,
            ),
            History::Events => (
                EventFilter { tenant_id, source, ..Default::default() }
                    .select()
                    .dating(dating)
                    .page(self, page)?,
                Origin::Event,
            ),
        };
        Ok(Listing { items: rows.items.into_iter().map(origin).collect(), next: rows.next })
    }

    /// Shortens a list of one table's rows until they have at most `limit` deliveries, or one is left.
    pub fn keep_first_deliveries(&self, origins: &mut Vec<Origin>, limit: usize) -> Result<()> {
        origins.sort_unstable_by_key(|origin| origin.row());
        for (column, rows) in split(origins).into_iter().filter(|(_, rows)| !rows.is_empty()) {
            let sql = format!(
                "SELECT {column} FROM deliveries WHERE {column} = ANY(?1) AND {column} IS NOT NULL
                 ORDER BY {column} LIMIT 1 OFFSET ?2"
            );
            if let Some(too_far) = self.number(&sql, &params![&rows, limit])? {
                origins.truncate(origins.partition_point(|origin| origin.row() < too_far).max(1));
            }
        }
        Ok(())
    }

    /// How many of them, from the first on, have at most `bytes` of payload. At least one does.
    pub fn count_within_bytes(&self, origins: &[Origin], bytes: usize) -> Result<usize> {
        let mut sizes = HashMap::<i64, i64>::new();
        for (column, rows) in split(origins).into_iter().filter(|(_, rows)| !rows.is_empty()) {
            let sql = format!("SELECT id, size FROM {column}s WHERE id = ANY(?1)");
            sizes.extend(
                self.all(&sql, &params![&rows], |row| {
                    Ok((row.take::<i64>()?, row.take::<i64>()?))
                })?,
            );
        }
        let mut total = 0;
        let fitting = origins.iter().take_while(|origin| {
            total += sizes.get(&origin.row()).map_or(0, |size| *size as usize);
            total <= bytes
        });
        Ok(fitting.count().max(1).min(origins.len()))
    }

    /// For each of `origins`, in their order.
    pub fn coverage(&self, endpoint: i64, origins: &[Origin]) -> Result<Vec<Coverage>> {
        let sql = "SELECT id, message, event, deactivated_at IS NOT NULL FROM deliveries
                   WHERE id = ANY(?1) AND endpoint + 0 = ?2";
        let deliveries: Vec<(i64, Origin, bool)> =
            self.all(sql, &params![&self.delivery_rows_of(origins)?, endpoint], |row| {
                Ok((row.take()?, Origin::read(row)?, row.take()?))
            })?;
        let mut found = HashMap::new();
        for (delivery, origin, is_interrupted) in deliveries {
            if is_interrupted {
                found.entry(origin).or_insert(Coverage::Interrupted(delivery));
            } else {
                found.insert(origin, Coverage::Covered);
            }
        }
        Ok(origins.iter().map(|origin| *found.get(origin).unwrap_or(&Coverage::Missed)).collect())
    }
}
