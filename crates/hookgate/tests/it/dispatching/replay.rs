//! The order of a bulk replay, when letters were not made in the order accepted.

use super::*;

#[test]
fn a_replay_after_a_deactivation_keeps_the_order_accepted() {
    let (server, gone, mended) =
        (Server::dev(), Receiver::answering(410), Receiver::answering(200));
    let settings = json!({"id": "hook", "ordered": true, "paused": true, "max_concurrency": 1});
    server.endpoint(&gone.url, settings);
    server.publish_one();
    // More than one chunk, whose first is the last to be swept.
    let messages: Value =
        (0..520).map(|n| json!({"event_type": "a", "data": n, "ordering_key": "k"})).collect();
    server.post("/messages/batch", json!({"messages": messages})).expect(202);
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);
    wait_until("all are dead", || row_count(&server, "dead_letters") == 521);

    server.patch("/endpoints/hook", json!({"active": true, "url": mended.url})).expect(200);
    assert_eq!(server.call("POST /dead-letters/replay").expect(202)["count"], 521);
    // Each waits for a sync of the one before, so only a standstill is a failure.
    for count in (1..=521).step_by(20) {
        mended.await_requests(count);
    }
    let seen = mended.seen();
    let arrivals: Vec<_> = seen.iter().filter_map(|seen| seen.json()["data"].as_i64()).collect();
    assert_eq!(arrivals, Vec::from_iter(0..520));
}

#[test]
fn a_delivery_that_died_twice_is_replayed_once() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    server.endpoint(&receiver.url, json!({}));
    server.publish_one();
    for letters in 1..=2 {
        server.await_list("/dead-letters", letters);
        assert_eq!(server.call("POST /dead-letters/replay").expect(202)["count"], 1);
    }
    server.await_list("/dead-letters", 3);
    receiver.answer(200);
    let replayed = server.post("/dead-letters/replay", json!({"replayed": true})).expect(202);
    assert_eq!(replayed["count"], 1);
    server.await_list("/deliveries?status=succeeded", 1);
    receiver.stays_at(4);
}
