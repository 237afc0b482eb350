//! A message's way from a publish to its receiver.

mod bare_bodies;
mod catching_up;
mod channels;
mod custom_format;
mod dead_letters;
mod egress;
mod endpoints;
mod erasing;
mod filters;
mod formats;
mod held_keys;
mod ordering;
mod outcomes;
mod own_events;
mod proof;
mod publishing;
mod recovery;
mod refusals;
mod retry_on;
mod schedules;
mod svix_format;
mod tls;
mod wire;

use serde_json::{Value, json};

use crate::support::*;

/// A server with the one endpoint `hook`, and its receiver.
fn sending_to(status: u16, fields: Value) -> (Server, Receiver) {
    let (server, receiver) = (Server::dev(), Receiver::answering(status));
    server.endpoint(&receiver.url, merged(json!({"id": "hook"}), &fields));
    (server, receiver)
}

/// Publishes a message with these fields, and returns its first delivery's id.
#[track_caller]
fn publish_with(api: &Api, fields: Value) -> String {
    let message = merged(json!({"event_type": "invoice.paid", "data": {}}), &fields);
    text(&api.post("/messages", message).expect(202)["deliveries"][0]["id"])
}

/// Publishes a message with these fields, and returns the request that it caused.
#[track_caller]
fn deliver(api: &Api, receiver: &Receiver, fields: Value) -> Seen {
    api.await_status(&publish_with(api, fields), "succeeded");
    receiver.seen().pop().unwrap()
}

/// The `data` of each request so far, as text.
fn data_seen(receiver: &Receiver) -> Vec<String> {
    receiver.seen().iter().map(|seen| text(&seen.json()["data"])).collect()
}
