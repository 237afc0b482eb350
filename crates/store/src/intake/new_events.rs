//! A request's events on their way into a commit, and the answers that they get.

use std::sync::Arc;

use bytes::Bytes;

use super::{Routed, Targets, WIDE};
use crate::{Digest, Millis, Packed, sql::Lock};

/// The events of one verified request.
#[derive(Debug, Clone)]
pub struct NewEvents {
    pub tenant_id: Arc<str>,
    /// It covers the source's secrets too.
    pub routed: Routed,
    pub source: i64,
    /// For a request that was held. Any other is received when it is committed.
    pub received_at: Option<Millis>,
    pub nonce: Option<Nonce>,
    pub former_keys: Vec<FormerKey>,
    pub headers: Arc<str>,
    pub events: Vec<NewEvent>,
}

#[derive(Debug, Clone)]
pub struct NewEvent {
    /// Without one, the event is never a duplicate.
    pub dedup_key: Option<Digest>,
    /// Also marks a duplicate, but is remembered only when the event is new.
    pub unsigned_key: Option<Digest>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub body: Bytes,
    /// The body.
    pub packed: Packed,
    pub targets: Targets,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Received {
    /// For a duplicate, the first one's.
    pub id: i64,
    pub duplicate: bool,
}

impl NewEvents {
    pub(crate) fn locks(&self) -> impl Iterator<Item = Lock> {
        let queued_now = if self.is_wide() { &[] } else { &self.events[..] };
        queued_now.iter().flat_map(|event| event.targets.locks()).chain([Lock::Source(self.source)])
    }

    pub(super) fn is_wide(&self) -> bool {
        self.events.iter().map(|event| event.targets.len()).sum::<usize>() > WIDE
    }
}

/// A one-time token, which may only ever come with the same event, whatever the source.
#[derive(Debug, Clone)]
pub struct Nonce {
    /// The token is looked for and remembered under each of these.
    pub names: Vec<Digest>,
    /// It is also looked for under this one, which version 0.1 remembered.
    pub former_name: Digest,
    /// Stands for what it came with.
    pub content: Digest,
}

/// The key under which version 0.1 would have stored a whole request. It may also fit other
/// events, so it does not count if the stored event turns out to be a different one.
#[derive(Debug, Clone)]
pub struct FormerKey {
    pub digest: Digest,
    /// Text that the stored event's headers must contain.
    pub in_headers: String,
}
