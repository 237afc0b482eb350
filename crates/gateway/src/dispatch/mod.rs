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
mod outcome;
mod retry_after;
mod runner;
mod scheduler;
#[cfg(test)]
mod simulation;
mod turns;
mod window;

use std::sync::Arc;

use hookgate_store::{Committed, Millis, WaitingLane};
pub(crate) use outcome::attempt_record;
pub(crate) use runner::run;
pub(crate) use scheduler::Flight;
use tokio::sync::mpsc;

use self::{loading::Loaded, outcome::Finished};
use crate::cluster::Membership;

pub(crate) enum Signal {
    Committed(Committed),
    /// This node has queued something for the endpoint.
    Queued(i64),
    /// Another node has.
    Announced(Vec<i64>),
    /// The endpoint's settings have changed, or a delivery was taken off its queue.
    LaneChanged(i64),
    /// `None` for all of them.
    TenantChanged(Option<Arc<str>>),
    /// All that the store holds.
    Waiting(Vec<WaitingLane>),
    Loaded(i64, crate::Result<Loaded>),
    /// `None` if it was abandoned.
    Landed(Flight, Option<Finished>),
    Membership(Membership),
    Leases {
        released: Vec<i64>,
        leased: Vec<i64>,
    },
    /// The queue's times have been moved by the wall clock's step.
    QueueShifted,
    Stop,
}

/// The channel is unbounded, but what feeds it is not: commits wait for the disk, and attempts and
/// loads have their caps.
pub(crate) fn channel() -> (Signals, Inbox) {
    let (sender, inbox) = mpsc::unbounded_channel();
    (Signals(sender), inbox)
}

pub(crate) type Inbox = mpsc::UnboundedReceiver<Signal>;

#[derive(Clone)]
pub(crate) struct Signals(mpsc::UnboundedSender<Signal>);

impl Signals {
    /// After the dispatcher has stopped, nothing is lost by not hearing: the store has it all.
    pub fn send(&self, signal: Signal) {
        let _ = self.0.send(signal);
    }
}

fn earliest(a: Option<Millis>, b: Option<Millis>) -> Option<Millis> {
    a.into_iter().chain(b).min()
}
