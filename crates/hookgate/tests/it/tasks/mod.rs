//! Long operations: how they answer, and the order that they keep.

mod order;
mod recovery;
mod replies;

use serde_json::{Value, json};

use crate::support::*;

/// More deliveries than two steps handle.
const MANY: usize = 1100;

/// A server with the one endpoint `hook`, which is paused, and its receiver.
fn paused(fields: Value) -> (Server, Receiver) {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, merged(json!({"id": "hook", "paused": true}), &fields));
    (server, receiver)
}

#[track_caller]
fn change(api: &Api, fields: Value) {
    api.patch("/endpoints/hook", fields).expect(200);
}

/// Each has its number as its data, and one of `keys` ordering keys. Returns their first deliveries.
#[track_caller]
fn publish_numbers(api: &Api, numbers: std::ops::Range<usize>, keys: usize) -> Vec<String> {
    let message =
        |n: usize| json!({"event_type": "a", "data": n, "ordering_key": (n % keys).to_string()});
    let messages = Vec::from_iter(numbers.map(message));
    let publish = |batch: &[Value]| {
        let reply = api.post("/messages/batch", json!({"messages": batch})).expect(202);
        let messages = reply["messages"].as_array().unwrap();
        Vec::from_iter(messages.iter().map(|message| text(&message["deliveries"][0]["id"])))
    };
    messages.chunks(1000).flat_map(publish).collect()
}

/// Waits for `count` requests. Only a standstill fails, since ordered ones wait for a sync each.
#[track_caller]
fn arrivals(receiver: &Receiver, count: usize) -> Vec<usize> {
    (0..count).step_by(50).for_each(|some| drop(receiver.await_requests(some)));
    let seen = receiver.await_requests(count);
    seen.iter().map(|seen| seen.json()["data"].as_u64().unwrap() as usize).collect()
}

#[track_caller]
fn assert_in_order(arrivals: &[usize], keys: usize) {
    for key in 0..keys {
        let of_key = Vec::from_iter(arrivals.iter().filter(|number| *number % keys == key));
        assert!(of_key.is_sorted(), "{of_key:?}");
    }
}

#[track_caller]
fn backfill(api: &Api, since: &str) -> Value {
    api.post("/endpoints/hook/backfill", json!({"since": since})).expect(202)["count"].take()
}
