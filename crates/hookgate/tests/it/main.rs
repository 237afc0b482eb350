//! Tests of the built binary, over real sockets.
//!
//! They run on SQLite, or on PostgreSQL when `HOOKGATE_TEST_DATABASE_URL` names a server on which
//! they may create databases. Those that need PostgreSQL run only with `--include-ignored`.

#![cfg(unix)]

mod access;
mod accountability;
mod catalogue;
mod cli;
mod cluster;
mod damage;
mod dispatching;
mod durability;
mod input;
mod moving_in;
mod organising;
mod polling;
mod process;
mod receivers;
mod receiving;
mod sending;
mod starting;
mod support;
mod svix;
mod tasks;
mod transforming;
mod upgrade;
