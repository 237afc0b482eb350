//! A message on its way into a commit, and the answer that it gets.

use std::sync::Arc;

use super::{Routed, Targets};
use crate::{Content, Digest, Id, Millis, Packed, PayloadKey, packing::digest_of};

#[derive(Debug, Clone)]
pub struct NewMessage {
    pub tenant_id: Arc<str>,
    pub idempotency_key: Option<IdempotencyKey>,
    pub content: Arc<Content>,
    /// The content's data.
    pub packed: Packed,
    pub targets: Targets,
    pub routed: Routed,
    pub outbox: OutboxOrder,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct IdempotencyKey {
    pub(crate) key: Digest,
    /// Of the payload, which a repeat must share. It could confirm a guess at a sealed payload, so
    /// a message without a key has none.
    pub(crate) digest: Digest,
}

/// How a message stands to its tenant's outbox.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OutboxOrder {
    /// It came by the API. If it is ordered, it must not overtake what the outbox holds.
    Unchecked,
    /// It came by the API, and all that the outbox held then has been taken.
    Behind,
    /// It is this entry, which its commit removes.
    Entry(i64),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Published {
    pub id: Id,
    pub created_at: Millis,
    /// Each delivery that this commit wrote, with its endpoint's id. A repeat and a fan-out have
    /// none here; [`crate::Tx::first_deliveries`] finds theirs.
    pub deliveries: Vec<(Id, Arc<str>)>,
    /// How many deliveries it has, or will have.
    pub targets: usize,
    /// Its idempotency key was known, and nothing was stored.
    pub repeat: bool,
}

impl NewMessage {
    /// With no key and no targets yet.
    pub fn new(key: &PayloadKey, tenant_id: Arc<str>, content: Content) -> Self {
        Self {
            packed: Packed::new(key, &tenant_id, &content.data),
            tenant_id,
            idempotency_key: None,
            content: content.into(),
            targets: Targets::default(),
            routed: Routed::Fresh(i64::MAX),
            outbox: OutboxOrder::Unchecked,
        }
    }

    pub fn keyed(self, key: Option<Digest>) -> Self {
        let with_digest = |key| IdempotencyKey { key, digest: digest_of(&self.content.data) };
        Self { idempotency_key: key.map(with_digest), ..self }
    }

    pub(super) fn key(&self) -> Option<&Digest> {
        self.idempotency_key.as_ref().map(|it| &it.key)
    }

    pub(super) fn outbox_row(&self) -> Option<i64> {
        if let OutboxOrder::Entry(row) = self.outbox { Some(row) } else { None }
    }
}
