//! Lists that have no gap when they are followed oldest first.
//!
//! On PostgreSQL, one node can commit row 11 while another has yet to commit row 10. A reader who
//! saw 11 would continue after it, and never see 10. Making the writers commit in order would slow
//! every one of them, so the reader waits instead. It notes the last number that was given out,
//! waits for the transactions that may hold a number up to that one, and lists no further.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{Error, Page, Result, Store, Tx, sql::Sequence};

/// Longer than a frozen node keeps its transaction.
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The lists whose rows are written by many transactions at once.
#[derive(Debug, Clone, Copy)]
pub enum Listed {
    Messages,
    Deliveries,
    Events,
    DeadLetters,
}

impl Listed {
    fn sequence(self) -> Sequence {
        match self {
            Self::Messages | Self::Deliveries => Sequence::Messages,
            Self::Events => Sequence::Events,
            Self::DeadLetters => Sequence::DeadLetters,
        }
    }
}

impl Store {
    /// Ends `page` before any row that an earlier one could still appear behind. It must be read
    /// in a transaction that begins afterwards. The wait occupies no reader and delays no writer.
    pub async fn without_gaps(
        &self,
        tenant_id: Option<&str>,
        listed: Listed,
        page: Page,
    ) -> Result<Page> {
        if page.descending || !self.is_clustered() {
            return Ok(page);
        }
        let sequence = listed.sequence();
        // The number comes first: whoever drew it is then among the writers, or has finished.
        let note = move |tx: &Tx| Ok::<_, Error>((tx.last_drawn(sequence)?, tx.drawing(sequence)?));
        let (last, mut writers) = self.browse_for(tenant_id, note).await?;
        let (started, mut pause) = (Instant::now(), Duration::from_millis(1));
        while !writers.is_empty() {
            if started.elapsed() > PATIENCE {
                return Err(Error::Unavailable("a commit that the list waits for is stuck".into()));
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            let still_open = self.browse_for(tenant_id, move |tx| tx.drawing(sequence)).await?;
            writers.retain(|writer| still_open.contains(writer));
        }
        Ok(Page { through: Some(last), ..page })
    }
}

impl Tx<'_> {
    /// The open transactions that have drawn from the sequence. `nextval` takes this lock before it
    /// draws, and the lock lasts until what the transaction wrote can be seen.
    fn drawing(&self, sequence: Sequence) -> Result<Vec<String>> {
        let sql = "SELECT virtualtransaction FROM pg_locks
                   WHERE relation = ?1::text::regclass AND mode = 'RowExclusiveLock'
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        self.all(sql, &params![sequence.name()], |row| row.take())
    }
}
