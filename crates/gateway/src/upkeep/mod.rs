//! This module runs the background work, such as applying retention, saving counts and keeping the
//! database compact. Each kind of work repeats at its own interval.

use std::{sync::Arc, time::Duration};

use hookgate_store::{Store, now};
use tokio::{task::JoinSet, time::sleep};

use crate::{
    access::KeyUses, complaints::Complaints, error::Result, journal::Journal, metrics::Metrics,
    poll::Polling, refused::Refused, repeats::RESULTS_KEPT, tasks::Runner,
};

/// Finished attempts after which PostgreSQL's queue is worth a vacuum.
const VACUUM_AFTER: u64 = 10_000;

#[derive(Clone)]
pub(crate) struct Upkeep {
    pub store: Store,
    pub runner: Runner,
    pub journal: Arc<Journal>,
    pub metrics: Arc<Metrics>,
    pub complaints: Complaints,
    pub refused: Refused,
    pub held_for: Duration,
    pub polling: Polling,
    pub key_uses: Arc<KeyUses>,
}

impl Upkeep {
    /// `tidy` frees the memory of caches.
    pub fn start(self, tidy: impl Fn() + Send + 'static, background: &mut JoinSet<()>) {
        let seconds = Duration::from_secs;
        let retention_pause =
            (self.runner.retention.shortest() / 10).clamp(seconds(1), seconds(600));
        background.spawn(self.runner.clone().run());
        background.spawn(self.clone().repeat(
            retention_pause,
            "cannot apply retention",
            Self::expire,
        ));
        background.spawn(self.clone().repeat(
            seconds(1),
            "cannot write rejections",
            Self::write_rejections,
        ));
        background.spawn(self.clone().repeat(
            seconds(10),
            "cannot write counts",
            Self::write_counts,
        ));
        background.spawn(self.refused.holding.clone().keep_writing(self.complaints.clone()));
        background.spawn(self.clone().repeat(
            (self.held_for / 10).clamp(seconds(1), seconds(60)),
            "cannot drop held requests",
            Self::trim_held,
        ));
        background.spawn(self.clone().repeat(
            seconds(1),
            "cannot write the health of sources",
            Self::review_sources,
        ));
        background.spawn(self.polling.waiting.clone().keep_looking(self.store.clone()));
        background.spawn(self.clone().repeat(
            seconds(1),
            "cannot end the leases of workers",
            Self::end_leases,
        ));
        background.spawn(async move {
            loop {
                sleep(seconds(60)).await;
                tidy();
            }
        });
        if self.store.is_clustered() {
            background.spawn(self.vacuum());
        } else {
            background.spawn(self.clone().checkpoint());
            background.spawn(self.repeat(seconds(2), "cannot shrink the database", Self::shrink));
        }
    }

    async fn repeat<F>(self, pause: Duration, complaint: &'static str, chore: impl Fn(Self) -> F)
    where
        F: Future<Output = Result<()>>,
    {
        loop {
            if let Err(error) = chore(self.clone()).await {
                self.complaints.complain(complaint, error);
            }
            sleep(pause).await;
        }
    }

    async fn expire(self) -> Result<()> {
        self.runner.start_retention().await?;
        while self.store.write(|tx| tx.expire_first_results(now() - RESULTS_KEPT, 1000)).await? {}
        Ok(self.store.write(|tx| tx.delete_expired_credentials(now())).await?)
    }

    async fn write_rejections(self) -> Result<()> {
        self.journal.flush_rejections().await
    }

    async fn end_leases(self) -> Result<()> {
        self.polling.end_expired_leases().await
    }

    async fn trim_held(self) -> Result<()> {
        self.refused.holding.trim().await
    }

    async fn review_sources(self) -> Result<()> {
        self.refused.watch.review(None).await
    }

    async fn write_counts(self) -> Result<()> {
        self.journal.flush().await?;
        self.key_uses.write(&self.store).await
    }

    /// It needs no stored task, since the file's unused pages are themselves what is left to do.
    async fn shrink(self) -> Result<()> {
        let mut has_more = self.store.is_worth_shrinking().await?;
        while has_more {
            has_more = match self.store.shrink().await {
                Err(_) if self.store.release_reserve().await => self.store.shrink().await?,
                result => result?,
            };
        }
        Ok(())
    }

    async fn checkpoint(self) {
        loop {
            sleep(Duration::from_secs(1)).await;
            self.store.checkpoint_if_due().await;
        }
    }

    async fn vacuum(self) {
        let mut vacuumed_at = 0;
        loop {
            sleep(Duration::from_secs(5)).await;
            let attempts = self.metrics.attempts_made();
            if attempts - vacuumed_at >= VACUUM_AFTER {
                vacuumed_at = attempts;
                if let Err(error) = self.store.vacuum_queues().await {
                    self.complaints.complain("cannot vacuum the queue", error);
                }
            }
        }
    }
}
