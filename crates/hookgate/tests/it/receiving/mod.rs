//! An event's way from its provider to the services behind the gateway.

mod bodies;
mod forwarding;
mod generic;
mod providers;
mod rejections;

use aws_lc_rs::hmac;
use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const FORM: &str = "application/x-www-form-urlencoded";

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

/// A sender with Twilio's signature over this text, under the secret `secret`.
fn twilio_sender(api: &Api, signed: &str) -> Api {
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, b"secret");
    let mac = BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes()));
    api.with_key("").with_header("X-Twilio-Signature", &mac)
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
