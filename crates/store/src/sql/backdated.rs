//! Rows that show an earlier time than the one at which they were stored.
//!
//! A list finds a period as a range of row numbers, because numbers grow with time. Imported and
//! recovered rows break that rule, so each commit that adds some notes where they are.

use std::ops::RangeInclusive;

use super::{Page, Tx};
use crate::{Millis, Result};

/// The time that a row of `t` shows.
pub(super) const SHOWN_TIME: &str = "coalesce(t.dated_at, t.created_at)";

impl Tx<'_> {
    /// Takes each such row's number, with the time that it shows.
    pub(crate) fn note_backdated(
        &self,
        table: &str,
        rows: impl Iterator<Item = (i64, Millis)>,
    ) -> Result<()> {
        let bounds = rows.map(|(row, at)| [row, row, at, at]).reduce(|all, one| {
            [all[0].min(one[0]), all[1].max(one[1]), all[2].min(one[2]), all[3].max(one[3])]
        });
        let Some([first, last, earliest, latest]) = bounds else { return Ok(()) };
        let sql = "INSERT INTO backdated VALUES (?1, ?2, ?3, ?4, ?5)";
        self.execute(sql, &params![table, first, last, earliest, latest]).map(drop)
    }

    /// The row numbers among which the backdated rows of the page's period are, if there are any.
    pub(super) fn backdated_rows(
        &self,
        table: &str,
        page: Page,
    ) -> Result<Option<RangeInclusive<i64>>> {
        let sql = "SELECT min(first_id), max(last_id) FROM backdated
                   WHERE list = ?1 AND latest >= ?2 AND earliest < ?3";
        let (since, until) = (page.since.unwrap_or(Millis::MIN), page.until.unwrap_or(Millis::MAX));
        let ends = self.first(sql, &params![table, since, until], |row| {
            Ok(row.take::<Option<i64>>()?.zip(row.take::<Option<i64>>()?))
        })?;
        Ok(ends.flatten().map(|(first, last)| first..=last))
    }
}
