//! `--validate-messages`.

use super::*;

fn validating(install: Install, mode: &str) -> (Server, Receiver) {
    let server = install.start(&["--dev", "--validate-messages", mode]);
    let receiver = Receiver::answering(200);
    server.put(INVOICE, json!({"schema": invoice_schema()})).expect(201);
    server.endpoint(&receiver.url, json!({}));
    (server, receiver)
}

fn broken() -> Value {
    json!({"lines": [{"amount": 1}, {"amount": "confidential"}]})
}

fn counted(server: &Server) -> usize {
    let metrics = server.get("/metrics").text();
    let lines = metrics.lines().filter(|line| line.starts_with("hookgate_messages_invalid_total"));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

#[test]
fn nothing_is_checked_by_default() {
    let server = Server::dev();
    server.put(INVOICE, json!({"schema": invoice_schema()})).expect(201);
    for event_type in ["invoice.paid", "unknown"] {
        assert!(server.publish(event_type, broken())["warnings"].is_null());
    }
}

#[test]
fn reject_names_the_place_without_quoting_the_data_and_stores_nothing() {
    let (server, _receiver) = validating(Install::new(), "reject");
    let (good, bad) = (message("invoice.paid", json!({})), message("invoice.paid", broken()));
    let refusal = server.post("/messages", bad.clone()).expect_invalid("data.lines[1].amount");
    assert!(!refusal.to_string().contains("confidential"), "{refusal}");
    server.post("/messages", message("unknown", json!({}))).expect_invalid("event_type");
    let batch = server.post("/messages/batch", json!({"messages": [good, bad]}));
    batch.expect_invalid("messages[1].data.lines[1].amount");
    let svix = server
        .new_manager()
        .post("/api/v1/app/default/msg", json!({"eventType": "invoice.paid", "payload": broken()}));
    assert_eq!(svix.expect(422)["detail"][0]["loc"][1], "payload");
    assert!(server.list("/messages").is_empty());

    server.post("/messages", good.clone()).expect(202);
    server.delete(INVOICE).expect(204);
    server.post("/messages", good).expect_invalid("event_type");
}

#[test]
fn a_publishers_retry_is_not_rejected_by_a_schema_that_came_after_its_message() {
    let (server, _receiver) = validating(Install::new(), "reject");
    let publisher = server.with_header("Idempotency-Key", "once");
    let first = publisher.publish("invoice.paid", json!({}));
    server.patch(INVOICE, json!({"schema": {"required": ["new"]}})).expect(200);
    let again = publisher.post("/messages", message("invoice.paid", json!({})));
    assert_eq!(again.json["id"], first["id"], "{}", again.text());
}

#[test]
fn warn_sends_the_message_and_says_what_was_wrong() {
    let (server, receiver) = validating(Install::new(), "warn");
    assert!(server.publish("invoice.paid", json!({}))["warnings"].is_null());
    for (event_type, place) in [("invoice.paid", "data.lines[1].amount"), ("unknown", "event_type")]
    {
        let accepted = server.publish(event_type, broken());
        assert!(accepted["warnings"][0].to_string().contains(place), "{accepted}");
    }
    receiver.await_requests(3);
    assert_eq!(counted(&server), 2);
}

#[test]
fn reject_leaves_forwarded_events_and_hookgates_own_alone() {
    let (server, receiver) = validating(Install::new(), "reject");
    let (source, refusing) = (server.source("secret"), Receiver::answering(400));
    server.endpoint(&refusing.url, json!({"source_id": source, "retry": retry(1, 0.0)}));
    server.endpoint(&receiver.url, json!({"events": ["hookgate.delivery.dead"]}));
    server.receive(source, "secret", &event("1")).expect(201);
    assert_eq!(receiver.await_requests(1)[0].json()["event_type"], "hookgate.delivery.dead");
    assert_eq!(counted(&server), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_outbox_flags_a_message_but_never_refuses_it() {
    let (server, receiver) = validating(Install::postgres(), "reject");
    for event_type in ["invoice.paid", "unknown"] {
        query(
            &server,
            &format!("SELECT hookgate.publish('default', '{event_type}', '{}')", broken()),
        );
    }
    receiver.await_requests(2);
    wait_until("both are counted", || counted(&server) == 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_node_follows_a_change_to_the_catalogue() {
    let (first, _receiver) = validating(Install::postgres(), "reject");
    let second = first.install.start(&["--dev", "--validate-messages", "reject"]);
    let status = || second.post("/messages", message("invoice.paid", broken())).status;
    assert_eq!(status(), 422);
    first.patch(INVOICE, json!({"schema": null})).expect(200);
    wait_until("the schema is gone", || status() == 202);
    first.delete(INVOICE).expect(204);
    wait_until("the type is gone", || status() == 422);
}
