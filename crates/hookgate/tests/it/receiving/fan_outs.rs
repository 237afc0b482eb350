//! Changing an endpoint while a wide batch's deliveries are still being written.

use super::*;

/// Posts the events 0 to 499 as one wide batch, and then 1000 alone. The paused endpoint `hook`
/// wants the last two, so 1000 is on its queue while 499 is still a fan-out.
fn with_a_late_delivery() -> (Server, Receiver) {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = open_source(&server, json!({"batch": "body:"}));
    let paused = json!({"source_id": server.get(&source).expect(200)["id"], "paused": true});
    let endpoint = |fields| server.endpoint(&receiver.url, merged(paused.clone(), &fields));
    for _ in 0..30 {
        endpoint(json!({"filter": {"n": {"$lt": 1000}}}));
    }
    endpoint(json!({"id": "hook", "filter": {"n": {"$gte": 499}}}));
    for numbers in [0..500, 1000..1001] {
        let batch = Value::from_iter(numbers.map(|n| json!({"n": n})));
        post_to(&server, &source, &[TOKEN], batch.to_string()).expect(200);
    }
    (server, receiver)
}

#[test]
fn switching_to_ordered_waits_for_deliveries_that_are_not_written_yet() {
    let (server, receiver) = with_a_late_delivery();
    server.patch("/endpoints/hook", json!({"ordered": true, "paused": false})).expect(200);
    let arrivals = receiver.await_requests(2);
    assert_eq!(Vec::from_iter(arrivals.iter().map(|seen| seen.json()["n"].take())), [499, 1000]);
}

#[test]
fn deactivating_also_ends_deliveries_that_are_not_written_yet() {
    let (server, _receiver) = with_a_late_delivery();
    server.delete("/endpoints/hook").expect(204);
    server.patch("/endpoints/hook", json!({"active": true})).expect(200);
    let deliveries = server.await_list("/deliveries?endpoint_id=hook", 2);
    assert_eq!(column(&deliveries, "status"), ["cancelled", "cancelled"]);
}
