//! Lists search by time as if it never went back, so they must know by how much it has.

use super::Tx;
use crate::{Millis, Result, now};

/// How far the times of rows that different nodes wrote may be out of order.
const NODE_CLOCK_SLACK: Millis = 2000;

/// In `meta`: the sum of all steps back.
const STEPPED_BACK: &str = "clock stepped back";
/// In `meta`: the time of the row for which a start last added to that sum.
const STEPPED_BACK_FROM: &str = "clock stepped back from";

const LISTED_BY_TIME: [&str; 6] =
    ["messages", "deliveries", "events", "dead_letters", "rejections", "endpoints"];

impl Tx<'_> {
    /// How much older than an earlier row a row may be.
    pub(super) fn clock_slack(&self) -> Result<Millis> {
        Ok(self.slack_between_nodes() + self.millis(STEPPED_BACK)?)
    }

    pub(crate) fn note_step_back(&self, by: Millis) -> Result<()> {
        self.set_meta(STEPPED_BACK, (self.millis(STEPPED_BACK)? + by).to_string().as_bytes())
    }

    /// At a start. The clock may have gone back while no server ran, or be another machine's.
    pub(crate) fn allow_for_future_rows(&self) -> Result<()> {
        let mut newest = 0;
        for table in LISTED_BY_TIME {
            let sql = format!("SELECT created_at FROM {table} ORDER BY id DESC LIMIT 1");
            newest = self.number(&sql, &[])?.unwrap_or(0).max(newest);
        }
        let ahead = newest - now();
        if ahead > self.slack_between_nodes() && newest != self.millis(STEPPED_BACK_FROM)? {
            self.note_step_back(ahead)?;
            self.set_meta(STEPPED_BACK_FROM, newest.to_string().as_bytes())?;
        }
        Ok(())
    }

    fn slack_between_nodes(&self) -> Millis {
        if self.is_sqlite() { 0 } else { NODE_CLOCK_SLACK }
    }

    fn millis(&self, name: &str) -> Result<Millis> {
        Ok(String::from_utf8_lossy(&self.meta(name)?.unwrap_or_default()).parse().unwrap_or(0))
    }
}
