//! Storing what another system, or an export, has recorded. Nothing here queues a delivery.

mod dead_letters;
mod events;

pub use dead_letters::{OldLetter, OldPayload};
pub use events::OldEvent;

/// What an import did with one record, or would do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Taken {
    Added,
    /// It was added under a new id, since its own was not free.
    Renumbered,
    AlreadyThere,
}
