//! Polling: a durable queue for workers that have no address to be called at.
//!
//! A worker takes deliveries under a *lease*, and acknowledges them in its next call. All of that
//! is in the store, so any node can serve any call, and a worker or a node can die at any moment.
//! Work is found by its state, never by the last id seen, since ids can commit out of order.

mod exchange;
mod offered;
mod waiting;

pub use exchange::{Exchange, Exchanged, Polling};
pub use offered::Offered;
pub(crate) use waiting::Waiting;
