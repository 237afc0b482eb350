//! A thread that turns what is waiting into commits.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread::JoinHandle,
    time::{Duration, Instant},
};

use parking_lot::MutexGuard;

use super::{
    waiting::{Due, Inbox},
    work::{Committed, Reply, Work},
};
use crate::{
    Error, Published, Queued, Received, Refusal, Result, Session, Settlement, Tx, intake::locks_of,
    purpose::Purpose, session::SharedSession, sql::Lock, workers::spawn,
};

const CONFLICT_RETRIES: usize = 8;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// The session stays locked from the start of a commit until `observer` has heard of it.
pub(super) fn start(
    name: &str,
    inbox: &Arc<Inbox>,
    session: SharedSession,
    observer: impl FnMut(Committed) + Send + 'static,
) -> Result<JoinHandle<()>> {
    let writer = Writer { inbox: inbox.clone(), observer: Box::new(observer) };
    spawn(name, move || writer.run(&session))
}

struct Writer {
    inbox: Arc<Inbox>,
    observer: Box<dyn FnMut(Committed) + Send>,
}

struct Written {
    published: Vec<Result<Vec<Published>, Refusal>>,
    received: Vec<Result<Vec<Received>, Refusal>>,
    expanded: Vec<Result<(), Refusal>>,
    queued: Queued,
}

impl Writer {
    fn run(mut self, session: &SharedSession) {
        while self.wait_for_work() {
            let mut session = session.lock();
            let batch = self.inbox.waiting.lock().take_batch();
            let unrecorded = self.commit(&mut session, batch);
            MutexGuard::unlock_fair(session);

            let mut waiting = self.inbox.waiting.lock();
            if !unrecorded.is_empty() && !waiting.closing {
                waiting.put_back(unrecorded);
                self.inbox.arrived.wait_while_for(&mut waiting, |w| !w.has_requests(), RETRY_PAUSE);
            }
        }
    }

    /// False when it is time to stop. While commits fail, an idle writer tests the store by itself.
    fn wait_for_work(&self) -> bool {
        let Inbox { waiting, arrived } = &*self.inbox;
        let mut waiting = waiting.lock();
        loop {
            match waiting.due() {
                due if due.has_come() => return true,
                Due::At(time) => _ = arrived.wait_until(&mut waiting, time),
                _ if waiting.closing => return false,
                _ if waiting.failure.is_none() => arrived.wait(&mut waiting),
                _ if arrived.wait_for(&mut waiting, RETRY_PAUSE * 5).timed_out() => return true,
                _ => {}
            }
        }
    }

    /// Answers every request in the batch, and returns the outcomes that are not yet on disk.
    fn commit(&mut self, session: &mut Session, batch: Vec<Work>) -> Vec<Settlement> {
        let started = Instant::now();
        let was_failing = self.inbox.waiting.lock().failure.is_some();
        let mut attempt = || {
            let write = AssertUnwindSafe(|| {
                session.transaction(Purpose::Intake, |tx| {
                    // A batch of nothing but repeats would commit even on a full disk.
                    if was_failing {
                        tx.test_write()?;
                    }
                    write(tx, &batch)
                })
            });
            catch_unwind(write).unwrap_or_else(|_| Err(Error::Fault("the commit panicked".into())))
        };
        let mut result = attempt();
        for _ in 0..CONFLICT_RETRIES {
            if matches!(result, Err(Error::Conflict(_))) {
                result = attempt();
            }
        }
        match result {
            Ok(written) => {
                if self.inbox.waiting.lock().failure.take().is_some() {
                    tracing::info!("the store can write again");
                }
                self.answer(batch, written, started.elapsed());
                Vec::new()
            }
            // One of them is at fault, and must fail alone.
            Err(Error::Fault(_) | Error::Conflict(_) | Error::Damaged(_)) if batch.len() > 1 => {
                batch.into_iter().flat_map(|work| self.commit(session, vec![work])).collect()
            }
            Err(error) => {
                if self.inbox.waiting.lock().failure.replace(error.clone()).is_none() {
                    tracing::error!(%error, "a commit failed");
                }
                batch.into_iter().filter_map(|work| work.fail(&error)).collect()
            }
        }
    }

    fn answer(&mut self, batch: Vec<Work>, written: Written, took: Duration) {
        let (mut settled, mut publishers, mut senders, mut steps) =
            (vec![], vec![], vec![], vec![]);
        for work in batch {
            match work {
                Work::Publish(_, reply) => publishers.push(reply),
                Work::Receive(_, reply) => senders.push(reply),
                Work::Expand(_, reply) => steps.push(reply),
                Work::Settle(outcome) => settled.push(*outcome),
            }
        }
        // The dispatcher hears first, so that whatever a caller does next finds it informed.
        (self.observer)(Committed { queued: written.queued, settled, took });
        send_all(publishers, written.published);
        send_all(senders, written.received);
        send_all(steps, written.expanded);
    }
}

fn send_all<T>(replies: Vec<Reply<T>>, answers: Vec<Result<T, Refusal>>) {
    replies.into_iter().zip(answers).for_each(|(reply, answer)| drop(reply.send(Ok(answer))));
}

impl Work {
    fn fail(self, error: &Error) -> Option<Settlement> {
        match self {
            Self::Publish(_, reply) => drop(reply.send(Err(error.clone()))),
            Self::Receive(_, reply) => drop(reply.send(Err(error.clone()))),
            Self::Expand(_, reply) => drop(reply.send(Err(error.clone()))),
            Self::Settle(outcome) => return Some(*outcome),
        }
        None
    }
}

fn write(tx: &Tx, batch: &[Work]) -> Result<Written> {
    let (mut publishes, mut receives, mut steps, mut outcomes) = (vec![], vec![], vec![], vec![]);
    for work in batch {
        match work {
            Work::Publish(messages, _) => publishes.push(messages.as_slice()),
            Work::Receive(events, _) => receives.push(events),
            Work::Expand(step, _) => steps.push(step),
            Work::Settle(outcome) => outcomes.push(&**outcome),
        }
    }
    // All at once and first, since taking them one by one could deadlock with another node.
    let ordered = outcomes.iter().filter(|outcome| outcome.ordered);
    let locks = (ordered.map(|outcome| Lock::Endpoint(outcome.endpoint)))
        .chain(publishes.iter().flat_map(|messages| locks_of(messages)))
        .chain(receives.iter().flat_map(|events| events.locks()))
        .chain(steps.iter().flat_map(|step| step.locks()));
    tx.lock(locks)?;

    let now = crate::now();
    let mut queued = Queued::default();
    tx.settle(&outcomes, now, &mut queued)?;
    let expanded = steps.iter().map(|step| tx.expand(step, now, &mut queued));
    let expanded = expanded.collect::<Result<_>>()?;
    let published = tx.publish(&publishes, now, &mut queued)?;
    let received = tx.receive(&receives, now, &mut queued)?;
    Ok(Written { published, received, expanded, queued })
}
