//! An endpoint's JavaScript, which changes each request before it is signed.

mod containment;
mod destinations;
mod processes;
mod requests;
mod rights;

use serde_json::{Value, json};

use crate::support::*;

/// A script whose handler runs these statements on `w`, and returns that.
fn script(statements: &str) -> String {
    format!("function handler(w) {{ {statements}; return w; }}")
}

/// A server with the one endpoint `e`, and its receiver.
fn transforming(statements: &str) -> (Server, Receiver) {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(
        &receiver.url,
        json!({"id": "e", "secret": "secret", "transform": script(statements)}),
    );
    (server, receiver)
}

/// Publishes this JSON, and returns the delivery after its first attempt.
#[track_caller]
fn attempt(api: &Api, data: &str) -> Value {
    let message = format!(r#"{{"event_type": "invoice.paid", "data": {data}}}"#);
    let accepted = api.send("POST", "/messages", message).expect(202);
    api.await_attempts(&text(&accepted["deliveries"][0]["id"]), 1)
}

#[track_caller]
fn deliver(api: &Api, receiver: &Receiver, data: &str) -> Seen {
    let delivery = attempt(api, data);
    assert_eq!(delivery["status"], "succeeded", "{delivery}");
    receiver.seen().pop().unwrap()
}
