//! Long operations: stored, done in small steps, and resumed after a crash on any node.
//!
//! A task is a row with its arguments and a cursor. One [`step`] is one short transaction, so other
//! tenants' commits never wait long, and the [`runner`] lets tenants take turns at those steps.
//! [`Tasks`] starts, lists and awaits them.
//!
//! To add a kind, name it in the store's `TaskKind`, write its step in a file here, and call that
//! from [`advance`]. Its arguments and its cursor are any types that serde can store.

mod advance;
mod backfill;
mod deactivation;
mod dead_letters;
mod encryption;
mod endpoint_erasure;
mod matching;
mod order_switch;
mod resending;
mod retention;
mod runner;
mod service;
mod source_erasure;
mod step;
mod tenant_erasure;

#[cfg(test)]
pub(crate) use advance::{Progress, advance, fail};
pub(crate) use backfill::Missed;
pub(crate) use dead_letters::Letters;
pub(crate) use encryption::start as start_encryption;
pub(crate) use matching::SealedText;
pub(crate) use order_switch::start as start_order_switch;
pub(crate) use resending::Resent;
pub use retention::Retention;
pub(crate) use runner::Runner;
pub use service::{Task, TaskQuery, TaskStatus, Tasks};
