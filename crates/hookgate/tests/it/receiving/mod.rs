//! An event's way from its provider to the services behind the gateway.

mod bodies;
mod copies;
mod custom;
mod fan_outs;
mod former_keys;
mod forwarding;
mod generic;
mod health;
mod held;
mod lists;
mod mailgun;
mod providers;
mod queries;
mod recovery;
mod rejections;
mod search;
mod twilio;

use std::io::Read;

use aws_lc_rs::hmac;
use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const FORM: &str = "application/x-www-form-urlencoded";

const TOKEN: (&str, &str) = ("X-Door", "open sesame");

/// Makes a source, and returns its path.
#[track_caller]
fn new_source(api: &Api, fields: Value) -> String {
    let source = api.post("/sources", merged(json!({"name": "shop"}), &fields)).expect(201);
    format!("/sources/{}", source["id"])
}

/// A source that takes any body with [`TOKEN`].
#[track_caller]
fn open_source(api: &Api, custom: Value) -> String {
    let custom = merged(json!({"auth": "token", "header": TOKEN.0}), &custom);
    new_source(api, json!({"provider": "custom", "secret": TOKEN.1, "custom": custom}))
}

/// A named provider's source, with the secret `secret`.
#[track_caller]
fn source_of(api: &Api, provider: &str) -> String {
    new_source(api, json!({"provider": provider, "secret": "secret"}))
}

/// One field of each of the source's events.
#[track_caller]
fn stored(api: &Api, source: &str, field: &str) -> Vec<String> {
    column(&api.list(&format!("{source}/events")), field)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut compressed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(text.as_bytes(), flate2::Compression::fast());
    encoder.read_to_end(&mut compressed).unwrap();
    compressed
}

/// Posts with the hex HMAC of the body under `secret`, in the headers of all who sign that way.
#[track_caller]
fn post_signed(api: &Api, source: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let mac = hmac_hex("secret", body.as_ref());
    let prefixed = format!("sha256={mac}");
    let signatures = [
        ("X-Webhook-Signature", &*prefixed),
        ("X-Hub-Signature-256", &prefixed),
        ("Linear-Signature", &mac),
    ];
    post_to(api, source, &[headers, &signatures].concat(), body)
}

/// Mailgun's signature block.
fn mailgun_block(secret: &str, token: &str) -> Value {
    let time = (now_millis() / 1000).to_string();
    let mac = hmac_hex(secret, format!("{time}{token}").as_bytes());
    json!({"timestamp": time, "token": token, "signature": mac})
}

/// Posts an event of a day long past, as Mailgun's test events are.
#[track_caller]
fn post_as_mailgun(api: &Api, source: &str, block: &Value, id: &str, kind: &str) -> u16 {
    let data = json!({"id": id, "event": kind, "timestamp": 1_521_472_262.9});
    post_to(api, source, &[], json!({"signature": block, "event-data": data}).to_string()).status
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
