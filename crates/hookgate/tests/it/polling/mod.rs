//! Workers that take their deliveries at `/poll`.

mod leases;
mod nodes;
mod payloads;
mod tokens;

use serde_json::{Value, json};

use crate::support::*;

/// A server with the one poll endpoint `queue`, and a worker's client.
fn polling(fields: Value) -> (Server, Api) {
    let server = Server::dev();
    let worker = server.poll_endpoint(merged(json!({"id": "queue"}), &fields));
    (server, worker)
}

#[track_caller]
fn poll(worker: &Api, fields: Value) -> Vec<Value> {
    worker.post("/poll", fields).expect(200)["deliveries"].as_array().unwrap().clone()
}

/// Waits for at least one delivery.
#[track_caller]
fn take(worker: &Api, fields: Value) -> Vec<Value> {
    let taken = poll(worker, merged(json!({"wait_seconds": 50}), &fields));
    assert!(!taken.is_empty(), "nothing was offered");
    taken
}

/// Returns how many were still pending.
#[track_caller]
fn acknowledge(worker: &Api, deliveries: &[Value]) -> Value {
    let report = json!({"ack": column(deliveries, "id"), "limit": 0});
    worker.post("/poll", report).expect(200)["acknowledged"].take()
}
