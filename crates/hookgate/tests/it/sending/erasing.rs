//! Erasing an endpoint with its history, or a message's payload alone.

use super::*;

#[test]
fn an_erased_endpoint_takes_its_history_along_and_frees_its_id() {
    let (server, receiver) = sending_to(400, json!({"ordered": true}));
    let kept = Receiver::answering(400);
    server.endpoint(&kept.url, json!({"id": "kept"}));
    server.publish("invoice.paid", json!({}));
    server.await_list("/dead-letters", 2);
    server.patch("/endpoints/hook", json!({"paused": true})).expect(200);
    publish_with(&server, json!({"ordering_key": "k"}));
    let waiting = publish_with(&server, json!({"ordering_key": "k"}));
    server.await_list("/dead-letters?endpoint_id=kept", 3);

    server.delete("/endpoints/hook?erase=true").expect(204);
    server.get("/endpoints/hook").expect(404);
    server.get(&format!("/deliveries/{waiting}")).expect(404);
    for list in ["/deliveries", "/dead-letters"] {
        assert_eq!(column(&server.list(list), "endpoint_id"), ["kept"; 3]);
    }
    assert_eq!((server.list("/messages").len(), row_count(&server, "queue")), (3, 0));

    receiver.answer(200);
    server.endpoint(&receiver.url, json!({"id": "hook"}));
    assert!(server.list("/deliveries?endpoint_id=hook").is_empty());
    server.publish("invoice.paid", json!("new"));
    receiver.await_requests(2);
    receiver.stays_at(2);
}

#[test]
fn an_attempt_that_ends_after_its_endpoint_was_erased_leaves_nothing() {
    let (server, release) = (Server::dev(), std::sync::Arc::new(std::sync::Barrier::new(2)));
    let released = release.clone();
    let receiver = Receiver::scripted(move |_| {
        released.wait();
        Answer::Status(400)
    });
    server.endpoint(&receiver.url, json!({"id": "hook", "timeout_seconds": 300}));
    server.publish_one();
    receiver.await_requests(1);
    server.delete("/endpoints/hook?erase=true").expect(204);

    let next = Receiver::answering(200);
    server.endpoint(&next.url, json!({"id": "hook"}));
    release.wait();
    deliver(&server, &next, json!({}));
    next.stays_at(1);
    assert_eq!((server.list("/deliveries").len(), row_count(&server, "dead_letters")), (1, 0));
}

#[test]
fn erasing_an_endpoint_in_a_wide_fan_out_spares_every_delivery_of_the_others() {
    let (server, receiver) = sending_to(200, json!({"paused": true}));
    (0..15).for_each(|_| drop(server.endpoint(&receiver.url, json!({"paused": true}))));
    std::thread::scope(|scope| {
        scope.spawn(|| publish_many(&server, 500, json!({})));
        wait_until("the messages are stored", || row_count(&server, "messages") > 0);
        server.delete("/endpoints/hook?erase=true").expect(204);
    });
    wait_until("the others have theirs", || row_count(&server, "deliveries") == 15 * 500);
    let last = server.get("/messages?order=desc&limit=1").expect(200)["messages"][0]["id"].take();
    let deliveries = server.list(&format!("/deliveries?message_id={}", text(&last)));
    assert_eq!(column(&deliveries, "status"), ["pending"; 15]);
}

#[test]
fn an_erased_payload_leaves_its_log_and_is_never_sent_or_stored_again() {
    let (server, receiver) = sending_to(200, json!({}));
    server.endpoint(&receiver.url, json!({"id": "paused", "paused": true}));
    let message = json!({"event_type": "a.b", "data": "confidential", "idempotency_key": "once"});
    let accepted = server.post("/messages", message.clone()).expect(202);
    let [sent, waiting] = [0, 1].map(|at| text(&accepted["deliveries"][at]["id"]));
    server.await_status(&sent, "succeeded");
    let path = format!("/messages/{}", text(&accepted["id"]));
    (0..2).for_each(|_| drop(server.delete(&format!("{path}/payload")).expect(204)));

    assert_eq!(server.post("/messages", message).json["id"], accepted["id"]);
    server.patch("/endpoints/paused", json!({"paused": false})).expect(200);
    let shown = json!([
        server.await_status(&waiting, "dead"),
        server.await_status(&sent, "succeeded"),
        server.get(&path).expect(200),
        server.list("/messages"),
        server.list("/dead-letters"),
        server.get("/dead-letters/export").text(),
    ]);
    assert!(!shown.to_string().contains("confidential") && !server.install.stores("confidential"));
    assert!(server.call(&format!("POST /deliveries/{sent}/resend")).status < 500);
    receiver.stays_at(1);
}
