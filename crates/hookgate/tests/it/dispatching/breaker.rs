//! Endpoints that keep failing.

use super::*;

fn attempts_of(api: &Api, delivery: &Value) -> Vec<Value> {
    let path = format!("/deliveries/{}", text(&delivery["id"]));
    api.get(&path).expect(200)["attempts"].as_array().unwrap().clone()
}

#[test]
fn twenty_failures_open_the_breaker_and_a_probe_that_succeeds_drains_the_backlog() {
    let (server, receiver) = (Server::dev(), Receiver::answering(503));
    let id = server.endpoint(&receiver.url, json!({"max_concurrency": 1, "retry": retry(2, 0.0)}));
    assert_eq!(await_health(&server, &id, "healthy")["reason"], Value::Null);
    publish_many(&server, 30, json!({}));

    let health = await_health(&server, &id, "failing");
    let reason = text(&health["reason"]);
    assert!(reason.contains("attempts in a row failed") && reason.contains("HTTP 503"), "{reason}");
    assert!(health["failing_since"].is_string());
    let seen = receiver.await_requests(21);
    assert!((seen[20].at - seen[19].at).as_millis() >= 1999, "the first probe waits");

    receiver.answer(200);
    let deliveries = server.await_list("/deliveries?status=succeeded", 30);
    let attempts: Vec<_> = deliveries.iter().flat_map(|d| attempts_of(&server, d)).collect();
    let failed = attempts.iter().filter(|attempt| attempt["http_status"] == 503);
    assert_eq!(failed.filter(|attempt| attempt["probe"] == false).count(), 20);
    assert_eq!(await_health(&server, &id, "healthy")["consecutive_failures"], 0);
}

#[test]
fn an_open_breaker_spends_no_attempts_and_outlives_a_restart() {
    let (flags, receiver) = (["--dev", "--breaker-failures", "2"], Receiver::answering(500));
    let mut server = Install::new().start(&flags);
    let id = server.endpoint(&receiver.url, json!({"retry": retry(3, 0.0)}));
    let delivery = server.publish_one();
    await_health(&server, &id, "failing");
    assert!(server.terminate().success());

    let server = server.install.start(&flags);
    let found = eventually("a probe has failed", || {
        let found = server.get(&format!("/deliveries/{delivery}")).expect(200);
        (found["attempt_count"].as_i64() > Some(2)).then_some(found)
    });
    assert_eq!(
        (&found["status"], &found["attempts"][2]["probe"]),
        (&json!("pending"), &json!(true))
    );

    let mended = Receiver::answering(200);
    let changed = server.patch(&format!("/endpoints/{id}"), json!({"url": mended.url})).expect(200);
    assert_eq!(changed["health"]["status"], "healthy");
    server.await_status(&delivery, "succeeded");
}

#[test]
fn messages_that_always_fail_do_not_hold_the_breaker_open() {
    let receiver = Receiver::scripted(|seen| {
        Answer::Status(if seen.json()["data"] == "poison" { 500 } else { 200 })
    });
    let server = Server::dev_with(&["--breaker-failures", "6"]);
    let id = server.endpoint(&receiver.url, json!({"max_concurrency": 1, "retry": retry(3, 0.0)}));
    publish_many(&server, 3, json!("poison"));
    await_health(&server, &id, "failing");
    server.await_status(&server.publish_one(), "succeeded");
    let dead = server.await_list("/dead-letters", 3);
    assert!(dead.iter().all(|letter| letter["attempts"] == 3));
    assert!(text(&await_health(&server, &id, "degraded")["reason"]).contains("HTTP 500"));
}

#[test]
fn a_410_deactivates_the_endpoint_and_what_was_pending_can_be_replayed() {
    let (server, gate, operator) = (Server::dev(), Gate::new(), Receiver::answering(200));
    server.endpoint(&operator.url, json!({"events": ["hookgate.endpoint.disabled"]}));
    let id = server.endpoint(&gate.url, json!({"max_concurrency": 3, "timeout_seconds": 300}));
    publish_many(&server, 10, json!({}));
    gate.await_requests(3);
    gate.open(410);

    assert!(text(&await_health(&server, &id, "inactive")["reason"]).contains("410"));
    server.await_list("/dead-letters", 10);
    assert_eq!(gate.count(), 3);
    assert_eq!(operator.await_requests(1)[0].json()["data"]["endpoint_id"], id);
    operator.stays_at(1);
    assert_eq!(server.publish("invoice.paid", json!({}))["deliveries"], json!([]));

    gate.answer(200);
    server.patch(&format!("/endpoints/{id}"), json!({"active": true})).expect(200);
    assert_eq!(server.post("/dead-letters/replay", json!({})).expect(202)["count"], 10);
    server.await_list(&format!("/deliveries?status=succeeded&endpoint_id={id}"), 10);
}

#[test]
fn failing_for_too_long_deactivates_the_endpoint() {
    let (server, receiver) =
        (Server::dev_with(&["--disable-after", "1s"]), Receiver::answering(500));
    let id = server.endpoint(&receiver.url, json!({"retry": retry(1000, 0.2)}));
    let delivery = server.await_status(&server.publish_one(), "dead");
    let health = await_health(&server, &id, "inactive");
    assert!(text(&health["reason"]).contains("no success for 1 second."), "{health}");
    assert!(millis(&health["last_failure_at"]) - millis(&delivery["created_at"]) >= 1000);
    let letter = &server.await_list("/dead-letters", 1)[0];
    assert!(text(&letter["last_error"]).contains("deactivated"), "{letter}");
    assert_eq!(letter["last_http_status"], 500);
}
