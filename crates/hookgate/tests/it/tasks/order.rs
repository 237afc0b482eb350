//! The order accepted, through replays, backfills, cancels and switches.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use super::*;

#[test]
fn replayed_deliveries_go_before_later_ones_that_have_not_started() {
    let (server, receiver) = paused(json!({"ordered": true, "paused": false}));
    receiver.answer(400);
    publish_numbers(&server, 1..3, 1);
    server.await_list("/dead-letters", 2);
    change(&server, json!({"paused": true}));
    publish_numbers(&server, 3..5, 1);
    assert_eq!(server.call("POST /dead-letters/replay").expect(202)["count"], 2);
    receiver.answer(200);
    change(&server, json!({"paused": false}));
    assert_eq!(arrivals(&receiver, 6), [1, 2, 1, 2, 3, 4]);
}

#[test]
fn backfilled_deliveries_go_before_later_ones_that_have_not_started() {
    let (server, receiver) = paused(json!({"ordered": true, "active": false}));
    publish_numbers(&server, 0..1, 1);
    change(&server, json!({"active": true}));
    publish_numbers(&server, 1..2, 1);
    server.delete("/endpoints/hook").expect(204);
    publish_numbers(&server, 2..3, 1);
    change(&server, json!({"active": true}));
    publish_numbers(&server, 3..5, 1);
    assert_eq!(backfill(&server, "2020-01-01"), 3);
    change(&server, json!({"paused": false}));
    assert_eq!(arrivals(&receiver, 5), [0, 1, 2, 3, 4]);
}

/// It finds what the deactivation cancelled first, and the earlier ones only in later steps.
#[test]
fn an_ordered_endpoint_sends_nothing_until_a_long_backfill_is_whole() {
    let (server, receiver) = paused(json!({"ordered": true, "active": false}));
    publish_numbers(&server, 0..MANY, 100);
    change(&server, json!({"active": true}));
    publish_numbers(&server, MANY..MANY + 100, 100);
    server.delete("/endpoints/hook").expect(204);
    change(&server, json!({"active": true, "paused": false}));
    assert_eq!(backfill(&server, "2020-01-01"), MANY + 100);
    assert_in_order(&arrivals(&receiver, MANY + 100), 100);
}

#[test]
fn the_next_waits_for_the_reply_to_one_that_is_cancelled_or_displaced_in_flight() {
    let (server, status) = (Server::dev(), Arc::new(OnceLock::new()));
    let awaited = status.clone();
    let receiver = Receiver::scripted(move |seen| {
        Answer::Status(if seen.json()["data"] == 2 { *awaited.wait() } else { 200 })
    });
    server.endpoint(&receiver.url, json!({"ordered": true, "timeout_seconds": 300}));
    let deliveries =
        [0, 2, 4].map(|number| publish_numbers(&server, number..number + 1, 2).remove(0));
    receiver.await_requests(2);
    server.call(&format!("POST /deliveries/{}/cancel", deliveries[1])).expect(200);
    receiver.stays_at(2);
    server.call(&format!("POST /deliveries/{}/resend", deliveries[0])).expect(202);
    server.await_status(&publish_numbers(&server, 1..2, 2)[0], "succeeded");
    receiver.stays_at(3);
    status.set(200).unwrap();
    assert_eq!(arrivals(&receiver, 5), [0, 2, 1, 0, 4]);
}

#[test]
fn order_holds_when_it_is_switched_on_while_batches_are_published() {
    const KEYS: usize = 50;
    let (server, receiver) = paused(json!({}));
    let (mut published, is_switched) = (0, AtomicBool::new(false));
    for _ in 0..4 {
        change(&server, json!({"ordered": false}));
        is_switched.store(false, SeqCst);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(20));
                change(&server, json!({"ordered": true}));
                is_switched.store(true, SeqCst);
            });
            for _ in (0..4).take_while(|_| !is_switched.load(SeqCst)) {
                publish_numbers(&server, published..published + 200, KEYS);
                published += 200;
            }
        });
        let free = query(&server, "SELECT count(*) FROM queue WHERE NOT held");
        assert_eq!(free, [KEYS.min(published).to_string()]);
    }
    change(&server, json!({"paused": false}));
    assert_in_order(&arrivals(&receiver, published), KEYS);
}

#[test]
fn nothing_is_sent_in_the_middle_of_a_switch_even_if_that_is_reversed_and_repeated() {
    let (server, receiver) = paused(json!({}));
    // Due in the opposite order, so that a switch comes to the earliest last.
    let now = now_millis();
    for (batch, numbers) in [0..550, 550..MANY].into_iter().enumerate() {
        let at = jiff::Timestamp::from_millisecond(now + 3000 - 1000 * batch as i64).unwrap();
        let message = |n: usize| json!({"event_type": "a", "data": n, "ordering_key": (n % 100).to_string(), "deliver_at": at});
        server
            .post("/messages/batch", json!({"messages": Vec::from_iter(numbers.map(message))}))
            .expect(202);
    }
    wait_until("all are due", || now_millis() > now + 3000);
    for ordered in [true, false] {
        server.not_waiting().patch("/endpoints/hook", json!({"ordered": ordered})).expect(202);
    }
    change(&server, json!({"ordered": true, "paused": false}));
    assert_in_order(&arrivals(&receiver, MANY), 100);
}
