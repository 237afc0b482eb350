//! The kinds of transaction.

use std::time::Duration;

/// What a transaction is for, which decides its locks and its deadline.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A short read that traffic waits for.
    Lookup,
    /// A read for a person: lists and counts.
    Browse,
    /// A shared commit.
    Intake,
    /// Any other short write. No other change runs beside it.
    Change,
    /// A short write to one tenant's rows, with the key of that tenant's lock.
    TenantChange(i64),
    /// A write that strangers can cause, so it does not wait for the disk. A power cut may undo it.
    Unsynced,
    /// A write that may take long, such as a migration.
    Upkeep,
    /// Leases and announcements, which must not wait for other writes.
    Membership,
}

impl Purpose {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Lookup | Self::Browse)
    }

    /// How long one statement may take.
    pub fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Membership => 3,
            Self::Lookup | Self::Intake => 10,
            Self::Browse | Self::Change | Self::TenantChange(_) | Self::Unsynced => 30,
            Self::Upkeep => 3600,
        })
    }
}
