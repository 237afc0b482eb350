//! What the rest of the gateway tells the dispatcher.
//!
//! The intake, the cluster and the services all send signals, and none of them needs to know how
//! the dispatcher works. So these types live here, and this module imports none of those.

use std::sync::Arc;

use hookgate_store::{Committed, WaitingLane};
use tokio::time::Instant;

pub(crate) enum Signal {
    Committed(Committed),
    /// This node has queued something for the endpoint.
    Queued(i64),
    /// Another node has queued something for these endpoints.
    Announced(Vec<i64>),
    /// The endpoint's settings have changed, or a delivery was taken off its queue.
    LaneChanged(i64),
    /// `None` stands for all tenants.
    TenantChanged(Option<Arc<str>>),
    /// Every lane for which the store holds work.
    Waiting(Vec<WaitingLane>),
    Membership(Membership),
    Leases {
        released: Vec<i64>,
        leased: Vec<i64>,
    },
    Stop,
}

/// This node's place in the cluster, as of its last heartbeat.
#[derive(Debug, Clone)]
pub(crate) struct Membership {
    pub node: i64,
    /// The nodes that take endpoints, in the order that all of them see.
    pub nodes: Vec<i64>,
    /// Safely before the lease ends on the database's clock.
    pub valid_until: Instant,
}

/// Sends signals to the dispatcher, which gets them in the order in which they were sent.
#[derive(Clone)]
pub(crate) struct Signals(Arc<dyn Fn(Signal) + Send + Sync>);

impl Signals {
    pub fn new(deliver: impl Fn(Signal) + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    /// After the dispatcher has stopped, a signal is dropped. The store has all of the work.
    pub fn send(&self, signal: Signal) {
        (self.0)(signal);
    }
}
