//! What the requests on one connection have shown about its caller.

use std::sync::Arc;

use axum::http::Extensions;
use parking_lot::Mutex;

use super::budget::{Owner, Reservation};

/// Each request carries it in its extensions. A connection has one request at a time.
#[derive(Clone, Default)]
pub struct Peer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Of the latest request that had a key.
    owner: Owner,
    /// For the reply to the request under way.
    reply_memory: Option<Reservation>,
}

impl Peer {
    pub fn tenant(&self) -> Option<Arc<str>> {
        self.0.lock().owner.tenant.clone()
    }

    pub(super) fn of(request: &Extensions) -> &Self {
        request.get().expect("the service adds it to every request")
    }

    pub(super) fn owner(&self) -> Owner {
        self.0.lock().owner.clone()
    }

    pub(super) fn set_owner(&self, owner: Owner) {
        self.0.lock().owner = owner;
    }

    pub(super) fn keep_for_reply(&self, memory: Reservation) {
        self.0.lock().reply_memory = Some(memory);
    }

    pub(super) fn take_reply_memory(&self) -> Option<Reservation> {
        self.0.lock().reply_memory.take()
    }
}
