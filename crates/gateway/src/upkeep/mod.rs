//! The work that goes on in the background.

mod retention;

use std::time::Duration;

use hookgate_store::Store;
use tokio::task::JoinSet;

use crate::{Gateway, Result};

/// The rows that bulk work handles in one transaction: a few milliseconds of the writer's time.
pub(crate) const CHUNK: usize = 500;

/// Finished attempts after which PostgreSQL's queue is worth a vacuum.
const VACUUM_AFTER: u64 = 10_000;

pub(crate) fn start(gateway: &Gateway, tasks: &mut JoinSet<()>) {
    let seconds = Duration::from_secs;
    let retention_pause = (gateway.config.retention / 10).clamp(seconds(1), seconds(600));
    tasks.spawn(repeat(
        gateway.clone(),
        retention_pause,
        "cannot apply retention",
        retention::expire,
    ));
    tasks.spawn(repeat(gateway.clone(), seconds(60), "cannot tidy up", tidy));
    tasks.spawn(repeat(
        gateway.clone(),
        seconds(1),
        "cannot write rejections",
        async |g: Gateway| g.journal.flush_rejections().await,
    ));
    tasks.spawn(repeat(gateway.clone(), seconds(10), "cannot write counts", async |g: Gateway| {
        g.journal.flush().await
    }));
    if gateway.store.is_clustered() {
        tasks.spawn(vacuum(gateway.clone()));
    } else {
        tasks.spawn(checkpoint(gateway.store.clone()));
    }
}

async fn checkpoint(store: Store) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        store.checkpoint_if_due().await;
    }
}

async fn repeat<F>(
    gateway: Gateway,
    pause: Duration,
    complaint: &'static str,
    chore: impl Fn(Gateway) -> F,
) where
    F: Future<Output = Result<()>>,
{
    loop {
        if let Err(error) = chore(gateway.clone()).await {
            gateway.complain(complaint, &error);
        }
        tokio::time::sleep(pause).await;
    }
}

/// Frees memory, and finishes the erasures that a crash interrupted.
async fn tidy(gateway: Gateway) -> Result<()> {
    gateway.access.drop_unused();
    gateway.intake.drop_unused();
    for tenant_id in gateway.store.browse(|tx| tx.tenants_being_erased()).await? {
        gateway.finish_erasing(tenant_id).await?;
    }
    Ok(())
}

async fn vacuum(gateway: Gateway) {
    let mut vacuumed_at = 0;
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        let attempts = gateway.metrics.attempts_made();
        if attempts - vacuumed_at >= VACUUM_AFTER {
            vacuumed_at = attempts;
            if let Err(error) = gateway.store.vacuum_queues().await {
                gateway.complain("cannot vacuum the queue", error);
            }
        }
    }
}
