//! A poll endpoint and its token.

use super::*;

#[test]
fn the_token_is_shown_once_and_ends_with_a_rotation_or_an_erasure() {
    let (server, worker) = polling(json!({}));
    let shown = server.get("/endpoints/queue").expect(200);
    assert!(
        shown["token"].is_null() && shown["url"].is_null() && !server.install.stores(&worker.key)
    );
    assert!(server.list("/keys").is_empty());
    poll(&worker, json!({}));

    let rotated = server.post("/endpoints/queue/rotate-secret", json!({"overlap_seconds": 0}));
    let next = server.with_key(&text(&rotated.expect(200)["token"]));
    worker.call("POST /poll").expect(401);
    poll(&next, json!({}));

    server.delete("/endpoints/queue").expect(204);
    next.call("POST /poll").expect_problem(409, "active");
    server.delete("/endpoints/queue?erase=true").expect(204);
    server.poll_endpoint(json!({"id": "queue"}));
    next.call("POST /poll").expect(401);
}

#[test]
fn a_worker_that_was_waiting_gets_nothing_once_its_token_has_ended() {
    let (server, worker) = polling(json!({}));
    let id = server.publish_one();
    take(&worker, json!({}));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| worker.post("/poll", json!({"ack": [id], "wait_seconds": 3})));
        server.await_status(&id, "succeeded");
        server.post("/endpoints/queue/rotate-secret", json!({"overlap_seconds": 0})).expect(200);
        server.publish("a.b", json!("confidential"));
        assert!(!waiting.join().unwrap().text().contains("confidential"));
    });
}

#[test]
fn a_token_reaches_only_its_own_endpoints_deliveries() {
    let (server, worker) = polling(json!({"events": ["invoice.paid"]}));
    let id = server.publish_one();
    take(&worker, json!({}));
    for stranger in
        [server.poll_endpoint(json!({})), server.new_tenant("acme").poll_endpoint(json!({}))]
    {
        assert!(poll(&stranger, json!({"ack": [id], "fail": [format!("{id}:1")]})).is_empty());
    }
    assert_eq!(server.await_status(&id, "pending")["attempt_count"], 0);
    let console = server.with_key("").with_header("Origin", &server.url);
    console.post("/ui/session", json!({"key": worker.key})).expect(403);
}

#[test]
fn what_shapes_a_request_is_refused_for_a_poll_endpoint() {
    let (server, _worker) = polling(json!({}));
    for (field, value) in [
        ("url", json!(server.url)),
        ("kind", json!("http")),
        ("headers", json!({"X-A": "b"})),
        ("transform", json!("const handler = it => it")),
    ] {
        server.patch("/endpoints/queue", json!({field: value})).expect_invalid(field);
    }
    assert!(server.call("POST /endpoints/queue/test").status < 500);
    assert!(
        server.new_manager().get("/api/v1/app/default/endpoint/queue").expect(200)["url"]
            .is_string()
    );
}
