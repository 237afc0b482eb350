//! Keeping many tenants, endpoints and sources in order, and making them safely from a script.

mod metadata;
mod repeats;
mod replacing;
mod search;

use serde_json::{Value, json};

use crate::support::*;

/// For endpoints to which nothing is sent.
const URL: &str = "http://127.0.0.1:9/hook";

/// A list's path, and the least that makes one of its items.
fn each_kind() -> [(&'static str, Value); 3] {
    [
        ("/tenants", json!({"id": "acme"})),
        ("/endpoints", json!({"url": URL})),
        ("/sources", json!({"name": "shop", "secret": "secret"})),
    ]
}
