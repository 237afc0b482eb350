//! Messages, batches and idempotency.

use super::*;

fn keyed(key: &str, data: i32) -> Value {
    json!({"event_type": "a", "data": data, "idempotency_key": key})
}

#[test]
fn a_message_without_a_job_id_or_time_has_its_own_id_and_the_present() {
    let (server, receiver) = sending_to(200, json!({}));
    let before = now_millis();
    let sent = deliver(&server, &receiver, json!({})).json();
    assert!((before..=now_millis()).contains(&millis(&sent["timestamp"])));
    let message = server.get(&format!("/messages/{}", text(&sent["job_id"]))).expect(200);
    assert_includes(&message, json!({"job_id": sent["job_id"], "deliver_at": null}));
    let delivery = json!({
        "id": sent["delivery_id"], "message_id": message["id"], "endpoint_id": "hook",
        "status": "succeeded", "next_attempt_at": null,
    });
    assert_includes(&message["deliveries"][0], delivery);
}

#[test]
fn deliver_at_holds_a_message_back_even_across_a_restart_and_no_other() {
    let (server, receiver) = sending_to(200, json!({}));
    let (soon, late) = (json!(in_seconds(2)), json!(in_seconds(3600)));
    let waiting = publish_with(&server, json!({"deliver_at": late}));
    let due_soon = publish_with(&server, json!({"deliver_at": soon}));
    let server = server.kill().start(&["--dev"]);
    deliver(&server, &receiver, json!({"deliver_at": "2001-01-01"}));
    assert!(
        millis(&server.await_status(&due_soon, "succeeded")["attempts"][0]["at"]) >= millis(&soon)
    );
    let waiting = server.await_status(&waiting, "pending");
    assert_eq!(
        (millis(&waiting["next_attempt_at"]), &waiting["attempts"]),
        (millis(&late), &json!([]))
    );
}

#[test]
fn a_repeat_gets_the_first_reply_whatever_has_changed_and_other_content_a_409() {
    let (server, receiver) = sending_to(200, json!({}));
    let first = server.post("/messages", keyed("k", 1)).expect(202);
    server.await_status(&text(&first["deliveries"][0]["id"]), "succeeded");
    server.endpoint(&receiver.url, json!({"id": "later", "paused": true}));
    server.post("/endpoints/later/backfill", json!({"since": "2020-01-01"})).expect(202);

    let server = server.kill().start(&["--dev"]);
    let by_header = server.with_header("Idempotency-Key", "k");
    assert_eq!(
        by_header.send("POST", "/messages", r#"{ "data": 1, "event_type": "a" }"#).expect(202),
        first
    );
    for other in [
        json!({"data": 2}),
        json!({"event_type": "b"}),
        json!({"job_id": "job"}),
        json!({"ordering_key": "key"}),
        json!({"timestamp": "2026-01-02"}),
        json!({"deliver_at": "2026-01-02"}),
    ] {
        server
            .post("/messages", merged(keyed("k", 1), &other))
            .expect_problem(409, "idempotency_key");
    }
    by_header.post("/messages", keyed("other", 1)).expect_invalid("idempotency_key");
    assert_ne!(server.new_tenant("acme").post("/messages", keyed("k", 2)).expect(202), first);
    receiver.stays_at(1);

    server.delete(&format!("/messages/{}", text(&first["id"]))).expect(204);
    // A retry must not bring back what was erased.
    assert_eq!(server.post("/messages", keyed("k", 1)).expect(202)["id"], first["id"]);
    assert!(server.list("/messages").is_empty());
}

#[test]
fn fifty_simultaneous_publishes_with_one_key_are_one_message() {
    let (server, receiver) = sending_to(200, json!({}));
    let replies = at_once(50, || server.post("/messages", keyed("k", 1)).expect(202));
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    server.await_list("/deliveries?status=succeeded", 1);
    assert_eq!((server.list("/messages").len(), receiver.count()), (1, 1));
}

#[test]
fn a_refused_request_fails_alone_among_simultaneous_ones() {
    let server = Server::dev();
    server.post("/messages", keyed("taken", 1)).expect(202);
    numbered_at_once(30, |number| match number {
        n if n % 3 == 0 => server.post("/messages", keyed("taken", 2)).expect(409),
        n => server.post("/messages", keyed(&n.to_string(), 1)).expect(202),
    });
    assert_eq!(server.list("/messages").len(), 21);
}

#[test]
fn a_batch_is_stored_whole_or_not_at_all() {
    let (server, receiver) = sending_to(200, json!({"ordered": true}));
    let batch = |messages: &[Value]| server.post("/messages/batch", json!({"messages": messages}));
    let first =
        batch(&[keyed("a", 1), keyed("b", 2), keyed("a", 1)]).expect(202)["messages"].take();
    assert!(first[0] == first[2] && first[0] != first[1]);

    batch(&[keyed("c", 9), keyed("a", 9)]).expect_problem(409, "messages[1].idempotency_key");
    batch(&[keyed("c", 8), keyed("c", 9)]).expect_problem(409, "messages[1].idempotency_key");
    batch(&[keyed("c", 9), keyed(" ", 9)]).expect_invalid("messages[1].idempotency_key");
    let with_header = server.with_header("Idempotency-Key", "all");
    with_header.post("/messages/batch", json!({"messages": []})).expect_invalid("Idempotency-Key");
    assert_eq!(batch(&[]).expect(202), json!({"messages": []}));

    assert_eq!(batch(&[keyed("b", 2), keyed("c", 3)]).expect(202)["messages"][0], first[1]);
    server.await_list("/deliveries?status=succeeded", 3);
    assert_eq!(data_seen(&receiver), ["1", "2", "3"]);
}

#[test]
fn a_byte_order_mark_and_other_spellings_of_a_time_change_nothing() {
    let server = Server::dev();
    let message = json!({"event_type": "a.b", "data": {}, "timestamp": "2026-03-04 10:00:00 UTC"});
    server.send("POST", "/messages", format!("\u{feff}{message}\r\n")).expect(202);
    let since = "Wed,%2004%20Mar%202026%2010:00:00%20GMT";
    let listed = server.list(&format!("/messages?since={since}"));
    assert_eq!(column(&listed, "timestamp"), ["2026-03-04T10:00:00.000Z"]);
}
