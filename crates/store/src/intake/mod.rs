//! Taking in messages and events, many requests to a statement.
//!
//! A commit first reads what could refuse a request: whether its tenant has changed since it was
//! routed, and whether it is a repeat. Then it writes all that passed. If another node slips the
//! same key in meanwhile, a unique index refuses the transaction, and the committer runs it again.

mod copies;
mod expand;
mod new_events;
mod new_messages;
mod publish;
mod receive;
mod repeats;
mod targets;
mod tenants;
mod writes;

use std::{collections::HashMap, sync::Arc};

pub use expand::Expansion;
pub use new_events::{FormerKey, NewEvent, NewEvents, Nonce, Received};
pub use new_messages::{IdempotencyKey, NewMessage, OutboxOrder, Published};
pub(crate) use publish::locks_of;
pub use targets::{Target, Targets};
pub use tenants::Routed;

/// Stands for a key or a payload, whatever its length.
pub type Digest = [u8; 16];

/// A request with more deliveries than this is wide: it commits [fan-outs](crate::FanOut) instead.
pub(crate) const WIDE: usize = 1024;

/// Why one request stored nothing, while the others in its commit went ahead.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    /// Its targets were chosen from older settings. These are the tenants' current versions.
    Stale(HashMap<Arc<str>, i64>),
    /// It is ordered, and would overtake what these tenants have in the outbox, up to these rows.
    BehindOutbox(Vec<(Arc<str>, i64)>),
    NoTenant,
    /// The message at this position has a key that was used for other content.
    KeyReused(usize),
    /// The message at this position has a uid that another message of its tenant has.
    UidTaken(usize),
    /// The request's one-time token came before with another event.
    NonceReused,
}
