//! Stores that an earlier release wrote, and nodes of another version.

mod contents;
mod encryption;
mod fixture;
mod nodes;
mod organising;
mod tasks;
mod tunnel;

use serde_json::{Value, json};

use crate::support::*;
