//! Lists events for a reply that shows each with its deliveries.
//!
//! A small event can have a thousand deliveries, so the events' own bytes do not bound such a page.

use std::collections::HashMap;

use crate::{Event, EventFilter, Listing, Page, Result, Tx};

/// A page ends early once it has this many deliveries, which take about 2 MiB as JSON.
const PAGE_DELIVERIES: i64 = 5000;
/// Deliveries are counted for this many events at a time, so that few are counted in vain.
const COUNTED_AT_ONCE: usize = 100;

impl Tx<'_> {
    pub fn list_events_for_showing(
        &self,
        filter: &EventFilter,
        page: Page,
    ) -> Result<Listing<Event>> {
        let mut rows = self.event_rows(filter, page)?;
        let fitting = self.count_fitting_events(&rows.items)?;
        if fitting < rows.items.len() {
            rows.items.truncate(fitting);
            rows.next = rows.items.last().copied();
        }
        rows.fetch(|ids| self.events(ids))
    }

    /// How many of them one page can show. The first always fits.
    pub fn count_fitting_events(&self, events: &[i64]) -> Result<usize> {
        let sql = "SELECT event, count(*) FROM deliveries WHERE event = ANY(?1) AND event IS NOT NULL GROUP BY event";
        let (mut fitting, mut deliveries) = (0, 0);
        for chunk in events.chunks(COUNTED_AT_ONCE) {
            let counts = self.all(sql, &params![chunk], |row| Ok((row.take()?, row.take()?)))?;
            let counts: HashMap<i64, i64> = counts.into_iter().collect();
            for event in chunk {
                fitting += 1;
                deliveries += counts.get(event).unwrap_or(&0);
                if deliveries >= PAGE_DELIVERIES {
                    return Ok(fitting);
                }
            }
        }
        Ok(fitting)
    }
}
