//! Hookgate's storage: all of its SQL, for SQLite and PostgreSQL.
//!
//! Queries are plain blocking methods on [`Tx`], written once for both databases. A [`Store`] runs
//! them on threads that own the connections. The busy writes, which are publishes, receives and the
//! outcomes of attempts, go through the [`Committer`] instead, which shares one commit among them.
//!
//! This crate is a part of the `hookgate` server, and its Rust interface is not a public one.

#[macro_use]
mod sql;

mod backup;
mod cluster;
mod committer;
mod error;
pub mod files;
mod gaps;
mod id;
mod import;
mod intake;
mod migrate;
mod opaque;
mod packing;
mod postgres;
mod purpose;
mod reserve;
mod restore;
mod room;
mod schema;
mod sealing;
mod session;
mod settle;
mod sqlite;
mod store;
mod tables;
mod time;
mod transfer;
mod turns;
mod workers;

pub use backup::back_up;
pub use committer::{Committed, Committer};
pub use error::{Error, Result};
pub use gaps::Listed;
pub use id::{Id, IdKey};
pub use import::{OldEvent, OldLetter, OldPayload, Taken};
pub use intake::{
    Digest, Expansion, FormerKey, IdempotencyKey, NewEvent, NewEvents, NewMessage, Nonce,
    OutboxOrder, Published, Received, Refusal, Routed, Target, Targets,
};
pub use opaque::Opaque;
pub use packing::Packed;
pub use postgres::Listener;
pub use sealing::PayloadKey;
pub use session::Session;
pub use settle::{Next, Notices, Settlement};
pub use sql::{Listing, Page, Tx};
pub use store::{Location, Store};
pub use tables::*;
pub use time::{Millis, now};
pub use transfer::transfer;
