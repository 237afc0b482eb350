//! Shared commits.
//!
//! One thread takes whatever has queued up, writes it in one transaction, syncs once and answers
//! everyone. No request waits for more: a batch is simply what arrived during the commit before.
//! PostgreSQL can write two at once, so there outcomes have a thread of their own.

mod waiting;
mod writer;

use std::{sync::Arc, thread::JoinHandle, time::Duration};

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use self::waiting::{Load, Waiting};
use crate::{
    Error, NewEvents, NewMessage, Published, Queued, Received, Refusal, Result, Settlement, Store,
};

/// What a commit means for the dispatcher. A delivery is never reported as queued after its outcome.
#[derive(Default)]
pub struct Committed {
    pub queued: Queued,
    /// The outcomes that are now on disk.
    pub settled: Vec<Settlement>,
    pub took: Duration,
}

type Reply<T> = oneshot::Sender<Result<Result<Vec<T>, Refusal>>>;

enum Work {
    Publish(Vec<NewMessage>, Reply<Published>),
    Receive(NewEvents, Reply<Received>),
    Settle(Settlement),
}

/// A writer's work.
#[derive(Default)]
struct Inbox {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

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
        let rows = messages.iter().map(NewMessage::rows).sum();
        let bytes = messages.iter().map(|message| message.content.data.len()).sum();
        let (reply, result) = oneshot::channel();
        self.submit(Work::Publish(messages, reply), Load { rows, bytes })?;
        result.await.map_err(|_| Error::closed())?
    }

    pub async fn receive(&self, events: NewEvents) -> Result<Result<Vec<Received>, Refusal>> {
        let rows = events.events.iter().map(|event| 1 + event.targets.len()).sum();
        let bytes = events.events.iter().map(|event| event.body.len() + events.headers.len()).sum();
        let (reply, result) = oneshot::channel();
        self.submit(Work::Receive(events, reply), Load { rows, bytes })?;
        result.await.map_err(|_| Error::closed())?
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

    fn submit(&self, work: Work, load: Load) -> Result<()> {
        self.requests.waiting.lock().add_request(work, load)?;
        self.requests.arrived.notify_one();
        Ok(())
    }
}
