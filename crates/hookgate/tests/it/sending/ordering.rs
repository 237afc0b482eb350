use super::*;

fn publish_keyed(api: &Api, key: Option<&str>, data: &str) -> String {
    publish_with(api, json!({"ordering_key": key, "data": data}))
}

#[test]
fn each_key_keeps_its_order_through_retries() {
    let server = Server::dev();
    let fails = |seen: &Seen| seen.index % 3 == 1;
    let receiver =
        Receiver::scripted(move |seen| Answer::Status(if fails(seen) { 500 } else { 200 }));
    server.endpoint(&receiver.url, json!({"ordered": true, "retry": retry(100, 0.01)}));
    let keys = [Some("a"), Some("b"), None];
    let message = |n: usize| json!({"event_type": "a", "data": n, "ordering_key": keys[n % 3]});
    server
        .post("/messages/batch", json!({"messages": (0..15).map(message).collect::<Value>()}))
        .expect(202);
    (15..30).for_each(|n| drop(server.post("/messages", message(n)).expect(202)));
    server.await_list("/deliveries?status=succeeded", 30);

    let arrivals: Vec<u64> = data_seen(&receiver).iter().map(|n| n.parse().unwrap()).collect();
    for key in 0..3 {
        assert!(arrivals.iter().filter(|n| *n % 3 == key).is_sorted(), "{arrivals:?}");
    }
}

#[test]
fn a_stuck_key_holds_only_itself_until_its_first_is_dead_cancelled_or_erased() {
    let server = Server::dev();
    let receiver = Receiver::scripted(|seen| match text(&seen.json()["data"]).as_str() {
        "stuck" => Answer::Status(500),
        "refused" => Answer::Status(400),
        _ => Answer::Status(200),
    });
    server.endpoint(&receiver.url, json!({"ordered": true, "retry": retry(2, 3600.0)}));
    let [first, second, _, last] =
        ["stuck", "stuck", "refused", "last"].map(|data| publish_keyed(&server, None, data));
    server.await_attempts(&first, 1);
    let server = server.kill().start(&["--dev"]);
    server.await_status(&publish_keyed(&server, Some("other"), "free"), "succeeded");
    assert_includes(
        &server.await_status(&second, "pending"),
        json!({"held": true, "attempts": []}),
    );

    server.call(&format!("POST /deliveries/{first}/cancel")).expect(200);
    let second = server.await_attempts(&second, 1);
    server.delete(&format!("/messages/{}", text(&second["message_id"]))).expect(204);
    server.await_status(&last, "succeeded");
    assert_eq!(data_seen(&receiver), ["stuck", "free", "stuck", "refused", "last"]);
}

#[test]
fn a_change_of_ordered_applies_to_what_is_already_pending() {
    let (server, receiver) = sending_to(200, json!({"paused": true}));
    publish_with(&server, json!({"deliver_at": in_seconds(3600)}));
    let behind = server.publish_one();
    server.patch("/endpoints/hook", json!({"ordered": true, "paused": false})).expect(200);
    receiver.stays_at(0);
    server.patch("/endpoints/hook", json!({"ordered": false})).expect(200);
    server.await_status(&behind, "succeeded");
}

#[test]
fn a_bulk_replay_keeps_the_order() {
    let (server, receiver) = sending_to(400, json!({"ordered": true}));
    let all = ["1", "2", "3", "4", "5"];
    all.iter().for_each(|data| drop(publish_keyed(&server, Some("k"), data)));
    server.await_list("/dead-letters", 5);
    receiver.answer(200);
    server.call("POST /dead-letters/replay").expect(202);
    server.await_list("/deliveries?status=succeeded", 5);
    assert_eq!((data_seen(&receiver)[5..].join(""), receiver.most_at_once()), (all.join(""), 1));
}
