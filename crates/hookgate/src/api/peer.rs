//! What the requests on one connection have shown about its caller.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::http::Extensions;
use hookgate_gateway::RequestId;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::budget::{Owner, Reservation};

/// Each request carries it in its extensions. A connection has one request at a time.
#[derive(Clone, Default)]
pub struct Peer(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    is_watched: AtomicBool,
    has_left: Notify,
}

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
        self.0.state.lock().owner.tenant.clone()
    }

    /// Whether the request under way wants to hear of a hang-up. Most run to their end regardless.
    pub fn is_watched(&self) -> bool {
        self.0.is_watched.load(Relaxed)
    }

    pub fn note_hang_up(&self) {
        self.0.has_left.notify_waiters();
    }

    /// `None` if the caller hangs up first.
    pub(super) async fn while_there<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        self.0.is_watched.store(true, Relaxed);
        let outcome = tokio::select! {
            biased;
            () = self.0.has_left.notified() => None,
            outcome = wait => Some(outcome),
        };
        self.0.is_watched.store(false, Relaxed);
        outcome
    }

    pub(super) fn of(request: &Extensions) -> &Self {
        request.get().expect("the service adds it to every request")
    }

    pub(super) fn owner(&self) -> Owner {
        self.0.state.lock().owner.clone()
    }

    pub(super) fn begin_request(&self, id: RequestId) {
        self.0.state.lock().request_id = id;
    }

    pub(super) fn request_id(&self) -> RequestId {
        self.0.state.lock().request_id
    }

    /// Returns the id of the request under way.
    pub(super) fn admit(&self, owner: Owner) -> RequestId {
        let mut state = self.0.state.lock();
        state.owner = owner;
        state.request_id
    }

    pub(super) fn note_unread_body(&self) {
        self.0.state.lock().has_unread_body = true;
    }

    pub(super) fn keep_for_reply(&self, memory: Reservation) {
        self.0.state.lock().reply_memory = Some(memory);
    }

    pub(super) fn release_reply_memory(&self) {
        self.0.state.lock().reply_memory = None;
    }

    /// Returns the reply's memory, and whether the request's body was left unread.
    pub(super) fn end_request(&self) -> (Option<Reservation>, bool) {
        let mut state = self.0.state.lock();
        (state.reply_memory.take(), std::mem::take(&mut state.has_unread_body))
    }
}
