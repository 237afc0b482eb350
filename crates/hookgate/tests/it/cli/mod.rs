//! The command line, as a user at a shell has it.

mod accountability;
mod applying;
mod backup;
mod connecting;
mod demo;
mod exporting;
mod following;
mod long_lists;
mod managing;
mod migration;
mod organising;
mod polling;
mod quick_start;
mod receivers;
mod secrets;
mod sending;
pub mod shell;
mod sink;
mod trigger;
