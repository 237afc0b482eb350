//! The audit log: who changed or recovered what, and when.
//!
//! A service calls [`record`] inside the transaction of its change, so that the two commit together
//! or not at all. Nothing edits an entry, and only retention removes one.

mod changes;
mod entry;
mod list;

pub(crate) use changes::Fields;
pub use changes::{Change, Changes};
pub use entry::{Actor, ActorKind, AuditEntry};
pub(crate) use entry::{Deed, record};
pub(crate) use list::entries_after;
pub use list::{Audit, AuditQuery};
