//! Retry schedules that are written out, and sending a waiting delivery now.

use std::time::Duration;

use super::*;

/// From the end of the last attempt to the next, roughly.
fn seconds_to_next(delivery: &Value) -> i64 {
    let last = delivery["attempts"].as_array().unwrap().last().unwrap();
    let end = millis(&last["at"]) + last["duration_ms"].as_i64().unwrap();
    (millis(&delivery["next_attempt_at"]) - end) / 1000
}

#[test]
fn each_wait_of_a_schedule_is_kept_and_then_the_delivery_dies() {
    let schedule = json!({"retry": {"delays_seconds": [0, 0.3, 0.05]}});
    let (server, receiver) = sending_to(500, schedule.clone());
    assert_includes(&server.get("/endpoints/hook").expect(200), schedule);
    assert_eq!(server.await_status(&server.publish_one(), "dead")["attempt_count"], 4);
    let seen = receiver.seen();
    assert!(seen[2].at - seen[1].at >= Duration::from_millis(290));

    server.patch("/endpoints/hook", json!({"retry": {"delays_seconds": []}})).expect(200);
    assert_eq!(server.await_status(&server.publish_one(), "dead")["attempt_count"], 1);
}

#[test]
fn a_bad_schedule_is_refused() {
    let (server, _receiver) = sending_to(200, json!({}));
    for retry in [
        json!({"delays_seconds": [-1]}),
        json!({"delays_seconds": [1e300]}),
        json!({"delays_seconds": ["5"]}),
        json!({"delays_seconds": vec![1; 1000]}),
        json!({"delays_seconds": [1], "max_attempts": 2}),
    ] {
        server.patch("/endpoints/hook", json!({"retry": retry})).expect_invalid("retry");
    }
}

#[test]
fn svixs_schedule_has_eight_attempts_and_send_now_spends_one_of_them() {
    let (server, _receiver) = sending_to(404, json!({"retry": "svix", "retry_on": "any"}));
    let delivery = server.publish_one();
    let send_now = || server.call(&format!("POST /deliveries/{delivery}/send-now"));
    server.await_attempts(&delivery, 2);
    for (attempts, seconds) in (2..).zip([300, 1800, 7200, 18_000, 36_000, 36_000]) {
        let wait = seconds_to_next(&server.await_attempts(&delivery, attempts));
        assert!((seconds - 1..=seconds * 5 / 4).contains(&wait), "{wait} for {seconds}");
        send_now().expect(202);
    }
    assert_eq!(server.await_status(&delivery, "dead")["attempt_count"], 8);
    send_now().expect(409);
}

#[test]
fn send_now_brings_a_scheduled_delivery_forward_once_but_not_past_a_pause() {
    let (server, receiver) = sending_to(200, json!({"paused": true}));
    let delivery = publish_with(&server, json!({"deliver_at": in_seconds(3600)}));
    let replies = at_once(4, || server.call(&format!("POST /deliveries/{delivery}/send-now")));
    assert!(replies.iter().all(|reply| reply.status == 202));
    receiver.stays_at(0);
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);
    server.await_status(&delivery, "succeeded");
    receiver.stays_at(1);
}

#[test]
fn send_now_lets_no_delivery_overtake_an_earlier_one_of_its_key() {
    let (server, receiver) = sending_to(500, json!({"ordered": true, "retry": retry(2, 3600.0)}));
    let [first, second] =
        [1, 2].map(|n| publish_with(&server, json!({"data": n, "ordering_key": "k"})));
    server.await_attempts(&first, 1);
    receiver.answer(200);
    assert!(server.call(&format!("POST /deliveries/{second}/send-now")).status < 500);
    receiver.stays_at(1);
    server.call(&format!("POST /deliveries/{first}/send-now")).expect(202);
    server.await_status(&second, "succeeded");
    assert_eq!(data_seen(&receiver), ["1", "1", "2"]);
}
