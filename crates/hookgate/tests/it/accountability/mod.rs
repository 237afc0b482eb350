//! Who can read the data, who changed what, and whether one person can be erased.

mod audit;
mod erasing_a_person;
mod erasing_events;
mod marker;
mod master_key;
mod payload_retention;

use serde_json::{Value, json};

use crate::support::*;

/// A body for a generic source, which mentions somebody.
fn event_about(id: &str, person: &str) -> String {
    json!({"event_id": id, "event_type": "order.made", "person": person}).to_string()
}

/// A receiver that repeats the request in its reply.
fn echoing(status: u16) -> Receiver {
    Receiver::scripted(move |seen| Answer::Full(status, String::new(), seen.body.clone()))
}
