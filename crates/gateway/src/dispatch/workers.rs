//! The workers make the attempts that the scheduler has started.
//!
//! A task and a message for each attempt would wake the runner once for every reply. Instead there
//! is one long-lived task for each thread of the runtime, which drives many attempts at once. It
//! gets them in batches, and reports all that ended in one pass as one message.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{runtime::Handle, sync::mpsc, task::coop::unconstrained};

use super::{
    inbox::{Ended, Input, InputSender},
    started::StartedAttempt,
};
use crate::send::Sending;

/// The tasks end when this is dropped.
pub(super) struct Workers {
    workers: Vec<Worker>,
    /// They take attempts in rotation, and this is the one that took the last.
    last: usize,
}

struct Worker {
    commands: mpsc::UnboundedSender<Command>,
    batch: Vec<StartedAttempt>,
}

enum Command {
    Start(Vec<StartedAttempt>),
    AbandonAll,
}

impl Workers {
    pub fn start(sending: &Arc<Sending>, inbox: &InputSender) -> Self {
        let start_one = |_| {
            let (commands, received) = mpsc::unbounded_channel();
            // Tokio's budget for a task is meant for one connection, and would keep stopping a
            // worker in the middle of a pass. A pass ends by itself, when no attempt can go on.
            tokio::spawn(unconstrained(work(sending.clone(), received, inbox.clone())));
            Worker { commands, batch: Vec::new() }
        };
        let threads = Handle::current().metrics().num_workers();
        Self { workers: (0..threads).map(start_one).collect(), last: 0 }
    }

    /// The attempt begins at the next [`Self::hand_over`].
    pub fn add(&mut self, attempt: StartedAttempt) {
        self.last = (self.last + 1) % self.workers.len();
        self.workers[self.last].batch.push(attempt);
    }

    pub fn hand_over(&mut self) {
        for worker in self.workers.iter_mut().filter(|worker| !worker.batch.is_empty()) {
            let _ = worker.commands.send(Command::Start(std::mem::take(&mut worker.batch)));
        }
    }

    /// Closes the connection of each attempt, and reports it as ended without a result.
    pub fn abandon_all(&self) {
        self.workers.iter().for_each(|worker| drop(worker.commands.send(Command::AbandonAll)));
    }
}

async fn work(
    sending: Arc<Sending>,
    mut commands: mpsc::UnboundedReceiver<Command>,
    inbox: InputSender,
) {
    let mut running = FuturesUnordered::new();
    // A panic ends its own attempt, and no other.
    let start = |started| {
        let attempt = RunningAttempt { started: Some(started), inbox: &inbox };
        AssertUnwindSafe(attempt.run(&sending)).catch_unwind()
    };
    let pass = |context: &mut Context| {
        // Commands come first, so that an abandoned attempt sends nothing more.
        while let Poll::Ready(command) = commands.poll_recv(context) {
            match command {
                Some(Command::Start(attempts)) => running.extend(attempts.into_iter().map(&start)),
                Some(Command::AbandonAll) => running.clear(),
                None => return Poll::Ready(()),
            }
        }
        let mut ended = Vec::new();
        while let Poll::Ready(Some(result)) = running.poll_next_unpin(context) {
            ended.extend(result.ok().flatten());
        }
        if !ended.is_empty() {
            let _ = inbox.send(Input::AttemptsEnded(ended));
        }
        Poll::Pending
    };
    poll_fn(pass).await;
}

/// The scheduler must hear of every attempt's end, or its slot would never be free again. So one
/// that is dropped before its end, because it was abandoned or it panicked, reports itself.
struct RunningAttempt<'a> {
    started: Option<StartedAttempt>,
    inbox: &'a InputSender,
}

impl RunningAttempt<'_> {
    async fn run(mut self, sending: &Sending) -> Option<Ended> {
        let StartedAttempt { endpoint, job, .. } = self.started.as_mut()?;
        let finished = sending.attempt_job(endpoint, job).await;
        Some((self.started.take()?, finished))
    }
}

impl Drop for RunningAttempt<'_> {
    fn drop(&mut self) {
        if let Some(started) = self.started.take() {
            let _ = self.inbox.send(Input::AttemptsEnded(vec![(started, None)]));
        }
    }
}
