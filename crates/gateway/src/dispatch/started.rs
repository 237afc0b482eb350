//! The scheduler describes each attempt that it starts, and gets the description back at its end.

use std::sync::Arc;

use hookgate_store::Job;

use super::{budget::Reservation, turns::Priority};
use crate::send::LiveEndpoint;

pub(super) struct StartedAttempt {
    pub endpoint: Arc<LiveEndpoint>,
    pub job: Job,
    /// The priority with which it took its slot.
    pub priority: Priority,
    pub reserved: Option<Reservation>,
    /// It tests whether an endpoint with an open breaker is back.
    pub probe: bool,
    pub health_epoch: i64,
    /// In a cluster, the membership under which it was started.
    pub node: Option<i64>,
}

impl StartedAttempt {
    pub fn delivery_id(&self) -> String {
        self.endpoint.ids.show_delivery(self.job.delivery, self.job.given_id.as_deref())
    }
}
