//! What the requests on one connection have shown about its caller.

use std::sync::Arc;

use axum::http::Extensions;
use hookgate_gateway::RequestId;
use parking_lot::Mutex;

use super::budget::{Owner, Reservation};

/// Each request carries it in its extensions. A connection has one request at a time.
#[derive(Clone, Default)]
pub struct Peer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Of the latest request that had a key.
    owner: Owner,
    request_id: RequestId,
    /// The request's body was dropped before its end.
    has_unread_body: bool,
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

    pub(super) fn begin_request(&self, id: RequestId) {
        self.0.lock().request_id = id;
    }

    pub(super) fn request_id(&self) -> RequestId {
        self.0.lock().request_id
    }

    /// Returns the id of the request under way.
    pub(super) fn admit(&self, owner: Owner) -> RequestId {
        let mut state = self.0.lock();
        state.owner = owner;
        state.request_id
    }

    pub(super) fn note_unread_body(&self) {
        self.0.lock().has_unread_body = true;
    }

    pub(super) fn keep_for_reply(&self, memory: Reservation) {
        self.0.lock().reply_memory = Some(memory);
    }

    pub(super) fn release_reply_memory(&self) {
        self.0.lock().reply_memory = None;
    }

    /// Returns the reply's memory, and whether the request's body was left unread.
    pub(super) fn end_request(&self) -> (Option<Reservation>, bool) {
        let mut state = self.0.lock();
        (state.reply_memory.take(), std::mem::take(&mut state.has_unread_body))
    }
}
