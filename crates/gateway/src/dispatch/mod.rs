//! The dispatcher decides when each committed delivery is attempted, and what follows from that.
//!
//! The queue is a table in the store, and a *job* is one pending delivery from it. Each endpoint
//! that has work gets a [`lane`], which applies the endpoint's limits and keeps a [`window`] of its
//! next jobs in memory. A node has a fixed number of *slots*, each of which is room for one
//! attempt. The [`scheduler`] shares them among the lanes.
//!
//! Scheduling bugs depend on timing, so a simulation must be able to test this code. The scheduler
//! and the lanes are therefore a pure state machine: they do no I/O, and are given the time and
//! random numbers.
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

pub(crate) use inbox::{Inbox, channel};
pub(crate) use notices::notices_without_breaker;
pub(crate) use observe::count as count_outcomes;
pub(crate) use runner::Dispatcher;
