//! What all routes share: lists, problem documents, odd input, limits and races.

mod description;
mod limits;
mod lists;
mod memory;
mod odd_text;
mod problems;
mod races;
mod shares;
mod stalled_uploads;
mod uploads;

use serde_json::{Value, json};

use crate::support::*;

fn message() -> Value {
    json!({"event_type": "invoice.paid", "data": {}})
}
