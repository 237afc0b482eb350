//! The workers that are waiting for work on this node.
//!
//! A commit on this node wakes them at once. Work can also come from another node, from a task or
//! with the time, so one query for all of them looks a few times a second.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use hookgate_store::{Store, now};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const GATHER_FOR: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Waiting {
    endpoints: Mutex<HashMap<i64, Arc<Notify>>>,
    /// When each endpoint last had some deliveries for a worker, but fewer than it asked for.
    short_batches: Mutex<HashMap<i64, Instant>>,
    has_workers: Notify,
    is_stopping: watch::Sender<bool>,
}

impl Waiting {
    /// False when the time is up, or the node is stopping.
    pub async fn wait(&self, endpoint: i64, longest: Duration) -> bool {
        let (work, mut is_stopping) = (
            self.endpoints.lock().entry(endpoint).or_default().clone(),
            self.is_stopping.subscribe(),
        );
        self.has_workers.notify_one();
        tokio::select! {
            biased;
            _ = is_stopping.wait_for(|it| *it) => false,
            () = tokio::time::sleep(longest) => false,
            () = work.notified() => true,
        }
    }

    /// Wakes one worker of each. That one leases all that it can, and the next look wakes another.
    pub fn wake(&self, endpoints: impl IntoIterator<Item = i64>) {
        let waiting = self.endpoints.lock();
        if !waiting.is_empty() {
            endpoints
                .into_iter()
                .filter_map(|it| waiting.get(&it))
                .for_each(|work| work.notify_one());
        }
    }

    pub fn note_batch(&self, endpoint: i64, is_short: bool) {
        let mut latest = self.short_batches.lock();
        latest.retain(|other, at| *other != endpoint && at.elapsed() < GATHER_FOR);
        latest.extend(is_short.then(|| (endpoint, Instant::now())));
    }

    /// Each call costs a commit. Workers that outrun a steady flow would take a few deliveries at
    /// a time, and their commits would crowd out the publishers'. So they pause for a moment.
    pub async fn let_work_gather(&self, endpoint: i64) {
        let latest = self.short_batches.lock().get(&endpoint).copied();
        if latest.is_some_and(|at| at.elapsed() < GATHER_FOR) {
            tokio::time::sleep(GATHER_FOR).await;
        }
    }

    pub fn stop(&self) {
        self.is_stopping.send_replace(true);
    }

    /// Runs for as long as the gateway does, and reads nothing while no worker waits.
    pub async fn keep_looking(self: Arc<Self>, store: Store) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let endpoints: Vec<i64> = {
                let mut waiting = self.endpoints.lock();
                waiting.retain(|_, work| Arc::strong_count(work) > 1);
                waiting.keys().copied().collect()
            };
            if endpoints.is_empty() {
                self.has_workers.notified().await;
                continue;
            }
            // While the store is away, the workers simply wait until their time is up.
            let found = store.look_up(move |tx| tx.endpoints_with_work(&endpoints, now())).await;
            self.wake(found.unwrap_or_default());
        }
    }
}
