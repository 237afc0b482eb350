//! Everything that wakes the dispatcher arrives through one channel, so that the dispatcher handles
//! it all in the order in which it was sent.

use tokio::sync::mpsc;

use super::{loading::Loaded, started::StartedAttempt};
use crate::{
    error::Result,
    send::Finished,
    signals::{Signal, Signals},
};

/// An attempt, and its result unless it was abandoned.
pub(super) type Ended = (StartedAttempt, Option<Finished>);

/// A signal from outside, or the end of work that the dispatcher started.
pub(super) enum Input {
    Signal(Signal),
    Loaded(i64, Result<Loaded>),
    AttemptsEnded(Vec<Ended>),
    /// The queue's times have been moved by the wall clock's step.
    QueueShifted,
}

pub(super) type InputSender = mpsc::UnboundedSender<Input>;

pub(crate) struct Inbox {
    pub(super) sender: InputSender,
    pub(super) receiver: mpsc::UnboundedReceiver<Input>,
}

/// The channel is unbounded, but what feeds it is not: commits wait for the disk, and attempts and
/// loads have their caps.
pub(crate) fn channel() -> (Signals, Inbox) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let outside = sender.clone();
    let signals = Signals::new(move |signal| drop(outside.send(Input::Signal(signal))));
    (signals, Inbox { sender, receiver })
}
