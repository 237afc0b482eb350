//! The dispatcher: from committed deliveries to attempts, and back to recorded outcomes.
//!
//! The store is the queue, and each endpoint with work has a [`lane`] that holds a window of it.
//! The [`scheduler`] and all below it are a pure state machine, given the time and a random
//! number. The [`runner`] is the one task that feeds it and carries out what it asks for.

mod breaker;
mod budget;
mod clock;
mod lane;
mod loading;
mod notices;
mod observe;
mod outcome;
mod retry_after;
mod runner;
mod scheduler;
#[cfg(test)]
mod simulation;
mod turns;
mod window;

use hookgate_store::Millis;
pub(crate) use outcome::attempt_record;
pub(crate) use runner::run;
pub(crate) use scheduler::StartedAttempt;
use tokio::sync::mpsc;

use self::{loading::Loaded, outcome::Finished};
use crate::signals::{Signal, Signals};

/// What wakes the dispatcher: a signal from outside, or the end of work that it started.
pub(crate) enum Input {
    Signal(Signal),
    Loaded(i64, crate::Result<Loaded>),
    /// `None` if it was abandoned.
    AttemptEnded(StartedAttempt, Option<Finished>),
    /// The queue's times have been moved by the wall clock's step.
    QueueShifted,
}

/// The channel is unbounded, but what feeds it is not: commits wait for the disk, and attempts and
/// loads have their caps.
pub(crate) fn channel() -> (Signals, Inbox) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let outside = sender.clone();
    let signals = Signals::new(move |signal| drop(outside.send(Input::Signal(signal))));
    (signals, Inbox { sender, receiver })
}

pub(crate) struct Inbox {
    sender: mpsc::UnboundedSender<Input>,
    receiver: mpsc::UnboundedReceiver<Input>,
}

fn earliest(a: Option<Millis>, b: Option<Millis>) -> Option<Millis> {
    a.into_iter().chain(b).min()
}
