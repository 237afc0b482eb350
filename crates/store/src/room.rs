//! Making room on SQLite's disk. PostgreSQL's is not Hookgate's to manage.

use std::time::{Duration, Instant};

use crate::{Result, Session, Store, Tx, purpose::Purpose, sqlite::Connection};

/// Less than this is not worth giving back.
const LEAST_FREE_PAGES: i64 = 128;
/// What moving a page costs depends on how many are free, so a step is bounded by its time.
const STEP_TIME: Duration = Duration::from_millis(8);

impl Store {
    /// For a deletion that has failed: gives it the [reserve](crate::reserve), in case the disk is
    /// full. False if there is none, and trying again is of no use.
    pub async fn release_reserve(&self) -> bool {
        let release = |session: &mut Session| {
            let connection = session.sqlite().inspect(|connection| connection.reserve.release());
            Ok(connection.map(Connection::empty_log).is_some())
        };
        !self.is_clustered() && self.on_writer(release).await.unwrap_or(false)
    }

    /// Whether over a third of the file is unused. Less is soon filled again.
    pub async fn is_worth_shrinking(&self) -> Result<bool> {
        let look = |tx: &Tx| {
            let (free, all) = (tx.pragma("freelist_count")?, tx.pragma("page_count")?);
            Ok(tx.pragma("auto_vacuum")? > 0 && free >= LEAST_FREE_PAGES.max(all / 3))
        };
        if self.is_clustered() { Ok(false) } else { self.look_up(look).await }
    }

    /// Gives some of the file's unused pages back to the disk. False when none is left.
    pub async fn shrink(&self) -> Result<bool> {
        let step = |session: &mut Session| {
            let has_more = session.transaction(Purpose::Change, |tx| tx.drop_free_pages())?;
            // The file gets shorter only when the log is copied into it.
            if !has_more && let Some(connection) = session.sqlite() {
                connection.empty_log();
            }
            Ok(has_more)
        };
        self.on_writer(step).await
    }
}

impl Tx<'_> {
    fn pragma(&self, name: &str) -> Result<i64> {
        Ok(self.number(&format!("PRAGMA {name}"), &[])?.unwrap_or(0))
    }

    /// True if there are more.
    fn drop_free_pages(&self) -> Result<bool> {
        let started = Instant::now();
        while self.pragma("freelist_count")? > 0 {
            if started.elapsed() >= STEP_TIME {
                return Ok(true);
            }
            self.all("PRAGMA incremental_vacuum(16)", &[], |_| Ok(()))?;
        }
        Ok(false)
    }
}
