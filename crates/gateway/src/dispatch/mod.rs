//! The dispatcher decides when each committed delivery is attempted, and what follows from that.
//!
//! The store is the queue. Each endpoint that has work gets a [`lane`], which holds the endpoint's
//! rules and a [`window`] of its next jobs. The [`scheduler`] shares the node's capacity among the
//! lanes. It and everything below it are a pure state machine that is given the time and a random
//! number, so that a simulation can test it.
//!
//! The [`runner`] is the one task that feeds the scheduler and carries out what it asks for. It
//! hands attempts to the [`workers`], which make them with [`crate::send`].

mod breaker;
mod budget;
mod clock;
mod inbox;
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
mod started;
mod turns;
mod window;
mod workers;

pub(crate) use inbox::channel;
pub(crate) use runner::Dispatcher;
