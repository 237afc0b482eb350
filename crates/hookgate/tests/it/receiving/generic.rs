//! Sources, and the generic one's contract.

use super::*;

#[test]
fn an_event_is_stored_once_for_each_source_and_read_back_exactly() {
    let server = Server::dev();
    let source = server.post("/sources", json!({"name": "shop", "secret": "one"})).expect(201);
    let url = format!("{}/sources/1/receive", server.url);
    assert_includes(
        &source,
        json!({"id": 1, "name": "shop", "active": true, "provider": "generic", "url": url}),
    );
    assert_eq!(server.list("/sources"), std::slice::from_ref(&source));
    assert_eq!(server.get("/sources/1").expect(200), source);

    let body = " {\"event_id\": 7615917337495251231,\r\n\"event_type\": \"order.made\", \"n\": 1.10, \"é\": \"\\u0000\"}\n";
    let reply = server.receive(1, "one", body).expect(201);
    assert_eq!(reply, json!({"id": 1, "event_type": "order.made", "status": "processed"}));
    let server = server.kill().start(&[]);
    let copy = server.receive(1, "one", &event("7615917337495251231")).expect(200);
    assert_eq!(copy, json!({"status": "already_processed", "id": 1}));
    server.receive(server.source("two"), "two", body).expect(201);

    let stored = server.get("/events/1").expect(200);
    let fields = json!({
        "id": 1, "source_id": 1, "event_id": "7615917337495251231", "event_type": "order.made",
        "payload": body, "deliveries": [],
    });
    assert_includes(&stored, fields);
    assert!(millis(&stored["received_at"]) >= millis(&source["created_at"]));
    assert_eq!(stored["headers"]["x-webhook-signature"], "[redacted]");
    assert_includes(
        &server.get("/sources/1/events").expect(200),
        json!({"events": [stored], "count": 1}),
    );
    let download = server.get("/events/1/body");
    assert!(download.header("content-disposition").unwrap().starts_with("attachment"));
    assert_eq!(download.body, body.as_bytes());
    for unknown in ["/sources/9", "/sources/9/events", "/events/9", "/events/9/body"] {
        server.get(unknown).expect(404);
    }
}

#[test]
fn a_request_is_checked_for_source_then_signature_then_shape() {
    let server = Server::dev();
    let (source, _other) = (server.source("secret"), server.source("other"));
    post_to(&server, "/sources/9", &[], "junk").expect(404);
    server.delete("/sources/1").expect(204);
    post_to(&server, "/sources/1", &[], "junk").expect(403);
    server.receive(source, "secret", &event("1")).expect(403);
    server.patch("/sources/1", json!({"active": true})).expect(200);
    post_to(&server, "/sources/1", &[], "junk").expect(401);
    server.send("POST", "/sources/1/receive", event("1")).expect(401);
    server.receive(source, "other", &event("1")).expect(401);

    let mac = hmac_hex("secret", event("1").as_bytes());
    let signed = |header: &str| {
        post_to(&server, "/sources/1", &[("X-Webhook-Signature", header)], event("1"))
    };
    for header in
        ["", "sha256=", "v1,", &mac, &format!("sha256={}", &mac[..62]), &format!("sha256={mac}00")]
    {
        signed(header).expect(401);
    }
    for (body, words) in [
        ("", "JSON object"),
        ("junk", "JSON object"),
        ("[1]", "JSON object"),
        (r#"{"event_type": "a"}"#, "event_id"),
        (r#"{"event_id": "1"}"#, "event_type"),
        (r#"{"event_id": {}, "event_type": "a"}"#, "event_id"),
        (&event(&"x".repeat(256)), "255"),
    ] {
        server.receive(source, "secret", body).expect_problem(422, words);
    }
    server.get("/sources/1/receive").expect(405);
    assert!(server.list("/events").is_empty());
    signed(&format!("sha256={}", mac.to_uppercase())).expect(201);
}

#[test]
fn of_fifty_simultaneous_copies_exactly_one_is_stored_and_forwarded() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({"source_id": source}));
    let mut replies = at_once(50, || server.receive(source, "secret", &event("1")));
    replies.sort_by_key(|reply| reply.status);
    let first = replies.pop().unwrap().expect(201);
    assert!(replies.into_iter().all(|reply| reply.expect(200)["id"] == first["id"]));
    server.await_list("/deliveries?status=succeeded", 1);
    assert_eq!((server.list("/events").len(), receiver.count()), (1, 1));
}

#[test]
fn ids_are_not_reused_after_an_erasure_and_a_restart() {
    let server = Server::dev();
    let ids = |api: &Api| {
        let source = api.source("secret");
        (source, api.receive(source, "secret", &event("1")).expect(201)["id"].as_i64())
    };
    let first = ids(&server.new_tenant("acme"));
    server.delete("/tenants/acme").expect(204);
    let second = ids(&server.kill().start(&[]));
    assert!(second.0 > first.0 && second.1 > first.1);
}

#[test]
fn both_secrets_work_during_an_overlap_and_without_one_only_the_newest() {
    let server = Server::dev();
    let source = server.source("first");
    let accepted = || {
        let secrets = ["first", "second", "third", "last"].into_iter();
        secrets
            .filter(|it| server.receive(source, it, &event(it)).status != 401)
            .collect::<Vec<_>>()
    };
    let rotate = |fields| server.post("/sources/1/rotate-secret", fields);
    rotate(json!({})).expect_invalid("secret");
    rotate(json!({"secret": ""})).expect_invalid("secret");
    assert_eq!(accepted(), ["first"]);
    let rotated = rotate(json!({"secret": "second"})).expect(200);
    assert!(millis(&rotated["overlap_until"]) > now_millis() + 86_000_000);
    assert_eq!(server.get("/sources/1").expect(200), rotated);
    assert_eq!(accepted(), ["first", "second"]);
    let rotated = rotate(json!({"secret": "third", "overlap_seconds": 0})).expect(200);
    assert_includes(&rotated, json!({"overlap_until": null}));
    assert_eq!(accepted(), ["third"]);
    rotate(json!({"secret": "first"})).expect(200);
    server.patch("/sources/1", json!({"secret": "last"})).expect(200);
    assert_eq!(accepted(), ["last"]);
}

#[test]
fn a_secret_and_a_verify_token_have_a_limit() {
    let server = Server::dev();
    let (source, long) = (source_of(&server, "meta"), "x".repeat(20_000));
    server.post("/sources", json!({"name": "shop", "secret": long})).expect_invalid("secret");
    server.patch(&source, json!({"verify_token": long})).expect_invalid("verify_token");
    server
        .post(&format!("{source}/rotate-secret"), json!({"secret": long}))
        .expect_invalid("secret");
}

#[test]
fn a_slash_at_the_end_of_the_url_makes_no_difference() {
    let server = Server::dev();
    server.source("secret");
    let signature = format!("sha256={}", hmac_hex("secret", event("1").as_bytes()));
    let sender = server.with_key("").with_header("X-Webhook-Signature", &signature);
    sender.send("POST", "/sources/1/receive/?a=1", event("1")).expect(201);
}
