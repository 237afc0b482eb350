//! Cancelling, resending, backfilling and erasing.

use super::*;

#[test]
fn only_a_pending_delivery_is_cancelled_and_only_a_finished_one_resent() {
    let (server, receiver) = sending_to(200, json!({"paused": true}));
    let delivery = server.publish_one();
    let act = |action: &str| server.call(&format!("POST /deliveries/{delivery}/{action}"));
    act("resend").expect_problem(409, "pending");
    for _ in 0..2 {
        assert_includes(
            &act("cancel").expect(200),
            json!({"status": "cancelled", "next_attempt_at": null}),
        );
    }
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);
    receiver.stays_at(0);

    assert_eq!(act("resend").expect(202)["status"], "pending");
    server.await_status(&delivery, "succeeded");
    act("cancel").expect_problem(409, "finished");
    server.delete("/endpoints/hook").expect(204);
    act("resend").expect_problem(409, "inactive");
}

#[test]
fn a_backfill_queues_what_matches_and_was_missed_or_cancelled() {
    let fields = json!({"events": ["a"], "filter": {"$ne": "unwanted"}, "ordered": true});
    let (server, receiver) = sending_to(200, fields);
    let backfill = |range: Value| server.post("/endpoints/hook/backfill", range);
    let since = a_moment();
    deliver(&server, &receiver, json!({"event_type": "a", "data": "had"}));
    server.patch("/endpoints/hook", json!({"paused": true})).expect(200);
    server.publish("a", json!("cancelled"));
    server.delete("/endpoints/hook").expect(204);
    for (event_type, data) in [("a", "missed"), ("a", "unwanted"), ("b", "unwanted type")] {
        server.publish(event_type, json!(data));
    }
    server.new_tenant("acme").publish("a", json!("another tenant's"));
    let until = a_moment();
    server.publish("a", json!("later"));
    backfill(json!({"since": since})).expect_problem(409, "inactive");

    server.patch("/endpoints/hook", json!({"active": true, "paused": false})).expect(200);
    backfill(json!({})).expect_invalid("since");
    backfill(json!({"since": until, "until": since})).expect_invalid("until");
    for (until, count) in [(Some(&until), 2), (None, 1), (None, 0)] {
        assert_eq!(backfill(json!({"since": since, "until": until})).expect(202)["count"], count);
    }
    server.await_list("/deliveries?status=succeeded", 4);
    assert_eq!(data_seen(&receiver), ["had", "cancelled", "missed", "later"]);
}

#[test]
fn a_backfill_respects_deliver_at() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let late = json!(in_seconds(3600));
    publish_with(&server, json!({"deliver_at": late}));
    server.endpoint(&receiver.url, json!({"id": "hook"}));
    // First as a message that it missed, and then as one that was cancelled.
    for _ in 0..2 {
        server.post("/endpoints/hook/backfill", json!({"since": "2020-01-01"})).expect(202);
        let delivery = &server.list("/deliveries")[0];
        assert_eq!(millis(&delivery["next_attempt_at"]), millis(&late));
        server.delete("/endpoints/hook").expect(204);
        server.patch("/endpoints/hook", json!({"active": true})).expect(200);
    }
    assert_eq!(receiver.count(), 0);
}

#[test]
fn erasing_a_message_takes_its_deliveries_attempts_and_dead_letters() {
    let (server, receiver) = sending_to(400, json!({}));
    server.endpoint(&receiver.url, json!({"id": "paused", "paused": true}));
    let path = format!("/messages/{}", text(&server.publish("a", json!(1))["id"]));
    server.await_list("/dead-letters", 1);
    server.delete(&path).expect(204);
    server.get(&path).expect(404);
    server.delete(&path).expect(404);
    for table in ["messages", "deliveries", "queue", "attempts", "dead_letters"] {
        assert_eq!(row_count(&server, table), 0, "{table}");
    }
    server.patch("/endpoints/paused", json!({"paused": false})).expect(200);
    receiver.stays_at(1);
}
