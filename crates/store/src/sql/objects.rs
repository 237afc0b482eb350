//! The things in the database that statements name: sequences, locks, and tables to insert into.

/// Where new row numbers come from. None is ever reused.
#[derive(Clone, Copy)]
pub(crate) enum Sequence {
    /// Tenants and keys.
    Config,
    /// Of their own, since consecutive numbers are shared out most evenly among nodes.
    Endpoints,
    Sources,
    /// Messages and deliveries. Erasure relies on no number ever being both.
    Messages,
    Events,
    DeadLetters,
    Tasks,
    HeldRequests,
    Audit,
}

impl Sequence {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Config => "config_ids",
            Self::Endpoints => "endpoint_ids",
            Self::Sources => "source_ids",
            Self::Messages => "message_ids",
            Self::Events => "event_ids",
            Self::DeadLetters => "dead_letter_ids",
            Self::Tasks => "task_ids",
            Self::HeldRequests => "held_ids",
            Self::Audit => "audit_ids",
        }
    }
}

/// Something that one transaction at a time may change. SQLite has one writer and needs none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lock {
    /// Held while a source's events are numbered, so that they commit in the order of their ids.
    Source(i64),
    /// Held while deciding which of an endpoint's deliveries is first for its ordering key.
    Endpoint(i64),
}

/// A table to insert into, and its columns with their PostgreSQL types.
pub(crate) struct Insert<const N: usize> {
    pub table: &'static str,
    pub columns: [(&'static str, &'static str); N],
    pub skip_existing: bool,
}

impl<const N: usize> Insert<N> {
    pub fn names(&self) -> String {
        self.columns.map(|(name, _)| name).join(", ")
    }

    pub fn tail(&self) -> &'static str {
        if self.skip_existing { " ON CONFLICT DO NOTHING" } else { "" }
    }
}
