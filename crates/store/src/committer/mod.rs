//! The committer lets many requests share one commit, because a sync costs the same for one message
//! as for hundreds.
//!
//! One thread takes the requests that are waiting, or a [fair selection](admission) if there are
//! too many. It writes them in one transaction, syncs once and answers them all. No request waits
//! for more to arrive.
//!
//! PostgreSQL can write two transactions at once, so there a second thread writes the outcomes of
//! attempts.

mod admission;
mod waiting;
mod work;
mod writer;

use std::{sync::Arc, thread::JoinHandle};

use parking_lot::Mutex;
use tokio::sync::oneshot;

pub use self::work::Committed;
use self::{
    admission::cost,
    waiting::Inbox,
    work::{Reply, Work},
};
use crate::{
    Error, Expansion, NewEvents, NewMessage, Published, Received, Refusal, Result, Settlement,
    Store, intake::WIDE,
};

pub struct Committer {
    requests: Arc<Inbox>,
    /// On SQLite, the same as `requests`.
    outcomes: Arc<Inbox>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Committer {
    pub fn start(store: &Store, observer: impl FnMut(Committed) + Send + 'static) -> Result<Self> {
        let observer = Arc::new(Mutex::new(observer));
        let report = move |committed| observer.lock()(committed);
        let (requests, intake) = (Arc::default(), store.writer()?);
        let mut threads =
            vec![writer::start("store-commit", &requests, intake.clone(), report.clone())?];
        let mut outcomes = requests.clone();
        if store.is_clustered() {
            // A lane can read a delivery, and send it, before the commit that queued it is reported.
            // If that report came after the outcome's, the lane would send it again. So an outcome's
            // report waits for the commit of requests that is under way.
            let report_in_turn = move |committed| {
                drop(intake.lock());
                report(committed);
            };
            outcomes = Arc::default();
            threads.push(writer::start(
                "store-settle",
                &outcomes,
                store.new_session(),
                report_in_turn,
            )?);
        }
        Ok(Self { requests, outcomes, threads: threads.into() })
    }

    /// Stores all of the messages or none, even if the caller stops waiting.
    pub async fn publish(
        &self,
        messages: Vec<NewMessage>,
    ) -> Result<Result<Vec<Published>, Refusal>> {
        // A batch for several tenants is the operator's own, and takes the turn of the first.
        let Some(tenant_id) = messages.first().map(|first| first.tenant_id.clone()) else {
            return Ok(Ok(Vec::new()));
        };
        let cost = cost_of(messages.iter().map(|new| (new.packed.bytes.len(), new.targets.len())));
        self.submit(tenant_id, cost, |reply| Work::Publish(messages, reply)).await
    }

    pub async fn receive(&self, events: NewEvents) -> Result<Result<Vec<Received>, Refusal>> {
        let sizes = (events.events.iter())
            .map(|new| (new.packed.bytes.len() + events.headers.len(), new.targets.len()));
        let (tenant_id, cost) = (events.tenant_id.clone(), cost_of(sizes));
        self.submit(tenant_id, cost, |reply| Work::Receive(events, reply)).await
    }

    pub async fn expand(&self, step: Expansion) -> Result<Result<(), Refusal>> {
        let (tenant_id, cost) = (step.tenant_id.clone(), cost(step.deliveries(), 0));
        self.submit(tenant_id, cost, |reply| Work::Expand(step, reply)).await
    }

    /// Records outcomes, trying again for as long as the store is unavailable.
    pub fn settle(&self, outcomes: impl IntoIterator<Item = Settlement>) {
        if self.outcomes.waiting.lock().add_outcomes(outcomes) {
            self.outcomes.arrived.notify_one();
        }
    }

    /// Why the last commit failed, if it did.
    pub fn failure(&self) -> Option<Error> {
        self.inboxes().into_iter().find_map(|inbox| inbox.waiting.lock().failure.clone())
    }

    /// Writes what is waiting, giving up on what cannot be written, and stops.
    pub async fn close(&self) {
        for inbox in self.inboxes() {
            inbox.waiting.lock().closing = true;
            inbox.arrived.notify_one();
        }
        let threads = std::mem::take(&mut *self.threads.lock());
        for thread in threads {
            let _ = tokio::task::spawn_blocking(|| thread.join()).await;
        }
    }

    fn inboxes(&self) -> [&Inbox; 2] {
        [&self.requests, &self.outcomes]
    }

    async fn submit<T>(
        &self,
        tenant_id: Arc<str>,
        cost: u64,
        work: impl FnOnce(Reply<T>) -> Work,
    ) -> Result<Result<T, Refusal>> {
        let (reply, result) = oneshot::channel();
        self.requests.waiting.lock().add_request(tenant_id, cost, work(reply))?;
        self.requests.arrived.notify_one();
        result.await.map_err(|_| Error::closed())?
    }
}

/// For messages or events, each as its stored bytes and its number of targets.
fn cost_of(items: impl ExactSizeIterator<Item = (usize, usize)>) -> u64 {
    let count = items.len();
    let (bytes, targets) = items.fold((0, 0), |sum, item| (sum.0 + item.0, sum.1 + item.1));
    if targets > WIDE { cost(2 * count, bytes + 8 * targets) } else { cost(count + targets, bytes) }
}
