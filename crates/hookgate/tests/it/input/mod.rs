//! What all routes share: lists, problem documents, odd input and limits.

mod limits;
mod lists;
mod odd_text;
mod problems;
mod uploads;

use serde_json::{Value, json};

use crate::support::*;

fn message() -> Value {
    json!({"event_type": "invoice.paid", "data": {}})
}
