use super::*;

#[test]
fn a_replay_sends_the_same_body_to_the_current_url_with_fresh_attempts() {
    let (server, old) = sending_to(500, json!({"retry": retry(2, 0.01)}));
    let delivery = server.publish_one();
    let letter = server.await_list("/dead-letters", 1).remove(0);
    let path = format!("/dead-letters/{}", text(&letter["id"]));
    assert_eq!(server.get(&path).expect(200), letter);
    let fields = json!({
        "endpoint_id": "hook", "delivery_id": delivery, "payload": old.seen()[0].json(),
        "attempts": 2, "last_http_status": 500, "replayed": false,
    });
    assert_includes(&letter, fields);
    assert!(text(&letter["last_error"]).contains("500") && millis(&letter["failed_at"]) > 0);

    let (new, replay) = (Receiver::answering(503), format!("POST {path}/replay"));
    server.delete("/endpoints/hook").expect(204);
    server.call(&replay).expect_problem(409, "inactive");
    server
        .patch("/endpoints/hook", json!({"url": new.url, "active": true, "paused": true}))
        .expect(200);
    assert_eq!(server.call(&replay).expect(202)["replayed"], true);
    server.call(&replay).expect_problem(409, "pending");
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);

    let letters = server.await_list("/dead-letters", 2);
    assert_eq!(letters[0], merged(letter, &json!({"replayed": true})));
    assert_includes(
        &letters[1],
        json!({"attempts": 2, "last_http_status": 503, "replayed": false}),
    );
    assert_eq!((new.count(), &new.seen()[1].body), (2, &old.seen()[0].body));
}

#[test]
fn simultaneous_replays_of_one_letter_queue_it_once() {
    let (server, _receiver) = sending_to(400, json!({}));
    server.publish_one();
    let letter = text(&server.await_list("/dead-letters", 1)[0]["id"]);
    server.patch("/endpoints/hook", json!({"paused": true})).expect(200);
    let mut statuses =
        at_once(10, || server.call(&format!("POST /dead-letters/{letter}/replay")).status);
    statuses.sort();
    assert_eq!(statuses, [vec![202], vec![409; 9]].concat());
}

#[test]
fn many_are_exported_replayed_and_cleared_by_the_lists_filters() {
    let (server, receiver) = sending_to(400, json!({}));
    server.endpoint(&receiver.url, json!({"id": "other"}));
    for _ in 0..2 {
        server
            .send("POST", "/messages", "{\"event_type\": \"a\", \"data\": [\r\n1\n]}")
            .expect(202);
    }
    let letters = server.await_list("/dead-letters", 4);
    let export = |query: &str| -> Vec<Value> {
        let reply = server.get(&format!("/dead-letters/export?{query}"));
        assert_eq!(reply.header("content-type"), Some("application/x-ndjson"));
        reply.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    // A line cannot hold a payload's line breaks, so its exact bytes come beside it.
    let mut exported = export("");
    for letter in &mut exported {
        assert!(letter.as_object_mut().unwrap().remove("payload_base64").is_some());
    }
    assert_eq!(exported, letters);
    assert_eq!(column(&export("endpoint_id=other"), "endpoint_id"), ["other", "other"]);

    receiver.answer(200);
    for (filters, count, succeeded) in [
        (json!({"until": "2020-01-01"}), 0, 0),
        (json!({"endpoint_id": "hook"}), 2, 2),
        (json!({"endpoint_id": "hook"}), 0, 2),
        (json!({"replayed": true}), 2, 2),
    ] {
        assert_eq!(
            server.post("/dead-letters/replay", filters).expect(202),
            json!({"count": count})
        );
        server.await_list("/deliveries?status=succeeded", succeeded);
    }
    assert_eq!(receiver.count(), 8);

    for unconfirmed in ["", "?all=false"] {
        server.delete(&format!("/dead-letters{unconfirmed}")).expect_invalid("all");
    }
    for (query, count) in
        [("endpoint_id=", 0), ("until=2020-01-01", 0), ("replayed=true", 2), ("all=true", 2)]
    {
        assert_eq!(server.delete(&format!("/dead-letters?{query}")).expect(200)["count"], count);
    }
    assert_eq!((export("").len(), server.list("/deliveries?status=dead").len()), (0, 2));
}

#[test]
fn bulk_work_goes_past_one_chunk_and_one_page() {
    let (server, receiver) = (Server::dev(), Receiver::answering(410));
    server.endpoint(&receiver.url, json!({"id": "hook", "paused": true, "max_concurrency": 1}));
    (0..2).for_each(|_| publish_many(&server, 600, json!({})));
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);
    wait_until("all are dead", || row_count(&server, "dead_letters") == 1200);
    assert_eq!(server.get("/dead-letters/export").text().lines().count(), 1200);
    assert_eq!(server.call("POST /dead-letters/replay").expect(202)["count"], 0);

    server.patch("/endpoints/hook", json!({"active": true, "paused": true})).expect(200);
    assert_eq!(server.call("POST /dead-letters/replay").expect(202)["count"], 1200);
    assert_eq!(server.delete("/dead-letters?replayed=true").expect(200)["count"], 1200);
    server.endpoint(&receiver.url, json!({"id": "new", "paused": true}));
    let backfill = server.post("/endpoints/new/backfill", json!({"since": "2020-01-01"}));
    assert_eq!(
        (backfill.expect(202)["count"].clone(), row_count(&server, "queue")),
        (json!(1200), 2400)
    );
}

#[test]
fn the_count_takes_the_same_filters_as_the_list() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    for id in ["a", "b"] {
        server.endpoint(&receiver.url, json!({"id": id}));
    }
    publish_many(&server, 3, json!({}));
    server.await_list("/dead-letters", 6);
    for (query, count) in
        [("", 6), ("endpoint_id=a", 3), ("replayed=true", 0), ("until=2020-01-01", 0)]
    {
        assert_eq!(server.get(&format!("/dead-letters/count?{query}")).expect(200)["count"], count);
    }
}
