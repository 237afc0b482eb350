//! What a backfill and a replay take, and what they leave.

use std::sync::{Arc, OnceLock};

use super::*;

#[test]
fn a_backfill_takes_what_a_deactivation_cancelled_but_not_what_was_cancelled_by_its_id() {
    let (server, receiver) = paused(json!({"ordered": true}));
    let cancel = |id: &str| server.call(&format!("POST /deliveries/{id}/cancel")).expect(200);
    let deliveries = publish_numbers(&server, 0..4, 1);
    cancel(&deliveries[1]);
    server.delete("/endpoints/hook").expect(204);
    cancel(&deliveries[2]);
    let inactive_since = a_moment();
    publish_numbers(&server, 4..5, 1);
    change(&server, json!({"active": true, "paused": false}));

    assert_eq!(backfill(&server, &a_moment()), 0, "that period has no inactive time");
    assert_eq!(backfill(&server, &inactive_since), 3);
    assert_eq!(backfill(&server, "2020-01-01"), 0);
    assert_eq!(arrivals(&receiver, 3), [0, 3, 4]);
    assert_eq!(column(&server.list("/deliveries?status=cancelled"), "id"), deliveries[1..3]);
}

#[test]
fn a_backfill_of_large_and_wide_messages_passes_over_none() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    for _ in 0..10 {
        server.endpoint(&receiver.url, json!({"paused": true, "events": ["a"]}));
    }
    publish_numbers(&server, 0..450, 1);
    (0..2).for_each(|_| publish_many(&server, 4, json!(noise(400_000))));
    server.endpoint(&receiver.url, json!({"id": "hook", "paused": true}));
    assert_eq!(backfill(&server, "2020-01-01"), 458);

    server.delete("/endpoints/hook").expect(204);
    let since = a_moment();
    change(&server, json!({"active": true}));
    assert_eq!(backfill(&server, &since), 458);
}

#[test]
fn a_replay_reaches_every_endpoint_however_many_there_are() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    (0..30).for_each(|_| drop(server.endpoint(&receiver.url, json!({}))));
    publish_numbers(&server, 0..2, 1);
    server.await_list("/dead-letters", 60);
    receiver.answer(200);
    assert_eq!(server.call("POST /dead-letters/replay").expect(202)["count"], 60);
    server.await_list("/deliveries?status=succeeded", 60);
}

#[test]
fn a_success_that_was_in_flight_at_a_410_leaves_no_dead_letter() {
    let (server, status) = (Server::dev(), Arc::new(OnceLock::new()));
    let awaited = status.clone();
    let receiver = Receiver::scripted(move |seen| {
        Answer::Status(if seen.json()["data"] == 0 { *awaited.wait() } else { 410 })
    });
    server.endpoint(&receiver.url, json!({"timeout_seconds": 300}));
    let slow = publish_numbers(&server, 0..1, 1).remove(0);
    receiver.await_requests(1);
    let refused = publish_numbers(&server, 1..2, 1);
    server.await_list("/tasks?status=finished", 1);
    status.set(200).unwrap();
    server.await_status(&slow, "succeeded");
    assert_eq!(column(&server.list("/dead-letters"), "delivery_id"), refused);
}
