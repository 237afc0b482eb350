//! An event's way from its provider to the services behind the gateway.

mod forwarding;
mod generic;
mod providers;
mod rejections;

use serde_json::{Value, json};

use crate::support::*;

/// Makes a source, and returns its path.
#[track_caller]
fn new_source(api: &Api, fields: Value) -> String {
    let source = api.post("/sources", merged(json!({"name": "shop"}), &fields)).expect(201);
    format!("/sources/{}", source["id"])
}

/// Posts to a source as a provider would: with these headers, and no key.
#[track_caller]
fn post_to(api: &Api, source: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let sender =
        headers.iter().fold(api.with_key(""), |api, (name, value)| api.with_header(name, value));
    sender.send("POST", &format!("{source}/receive"), body)
}

/// Stripe's signature header, for a time so many seconds from now.
fn stripe_signature(secret: &str, offset: i64, body: &str) -> String {
    let time = now_millis() / 1000 + offset;
    format!("t={time},v1={}", hmac_hex(secret, format!("{time}.{body}").as_bytes()))
}

#[track_caller]
fn last_rejection(api: &Api, source: &str) -> Value {
    api.list(&format!("{source}/rejections")).pop().unwrap()
}
