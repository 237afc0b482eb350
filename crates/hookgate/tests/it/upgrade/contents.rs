//! All that a release stored is there after the upgrade, and still does its job.

use super::{fixture::Fixture, *};

fn upgraded() -> (Fixture, Server) {
    let fixture = Fixture::on(Install::new());
    let server = fixture.start();
    (fixture, server)
}

/// The requests to an endpoint, once there are `count`. Each endpoint's path starts with its id.
#[track_caller]
fn await_at(receiver: &Receiver, endpoint: &str, count: usize) -> Vec<Seen> {
    eventually(&format!("{endpoint} has {count} requests"), || {
        let mut seen = receiver.seen();
        seen.retain(|seen| seen.target.starts_with(&format!("/{endpoint}/")));
        (seen.len() >= count).then_some(seen)
    })
}

/// Replies may gain fields, at any depth.
#[track_caller]
fn assert_has_all_of(now: &Value, before: &Value, place: &str) {
    match (now, before) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(name, field)| {
            assert_has_all_of(&now[name], field, &format!("{place}.{name}"));
        }),
        (Value::Array(now), Value::Array(before)) if now.len() == before.len() => {
            now.iter().zip(before).for_each(|(now, before)| assert_has_all_of(now, before, place));
        }
        // This sentence depends on the present time.
        _ if place.ends_with(".explanation.next") => assert!(now.is_string(), "{place}"),
        _ => assert_eq!(now, before, "{place}"),
    }
}

pub fn assert_reads_as_recorded(fixture: &Fixture, server: &Server) {
    for reply in fixture.record["replies"].as_array().unwrap() {
        let path = text(&reply["path"]);
        let now = server.for_tenant(&text(&reply["tenant"])).get(&path).expect(200);
        assert_has_all_of(&now, &reply["body"], &path);
    }
}

#[test]
fn everything_reads_as_it_did_and_again_after_a_restart() {
    let (fixture, mut server) = upgraded();
    for _ in 0..2 {
        assert_reads_as_recorded(&fixture, &server);
        drop(server);
        server = fixture.start();
    }
}

#[test]
fn keys_and_links_keep_their_rights_but_the_default_tenant_loses_its_portal() {
    let (fixture, server) = upgraded();
    let with = |name| server.with_key(&fixture.named(name));
    let message = json!({"event_type": "unheard.of", "data": 1});
    with("publish key").for_tenant("acme").post("/messages", message.clone()).expect(202);
    with("publish key").for_tenant("acme").get("/messages").expect(403);
    with("read key").get("/messages").expect(200);
    with("read key").post("/messages", message).expect(403);
    with("manage key").post("/keys", json!({"scope": "read"})).expect(201);
    with("revoked key").get("/messages").expect(401);
    assert_eq!(column(&with("acme link").list("/endpoints"), "id"), ["customer"]);
    with("default link").get("/endpoints").expect(401);
}

#[test]
fn an_endpoint_sends_to_its_url_with_its_headers_and_credentials_which_are_now_hidden() {
    let (fixture, server) = upgraded();
    let receiver = fixture.receiver();
    server.publish("to.tokens", json!({}));
    let sent = await_at(&receiver, "tokens", 1).remove(0);
    assert_eq!(sent.target, "/tokens/path-token?sig=query-token&a=%2F");
    assert_eq!(sent.header("x-api-key"), Some("header-token"));
    // ann:url-password
    assert_eq!(sent.header("authorization"), Some("Basic YW5uOnVybC1wYXNzd29yZA=="));
    assert!(sent.is_signed_with("secret of tokens"));

    let stored = query(&server, "SELECT settings FROM endpoints").concat();
    let shown = server.with_key(&fixture.named("read key")).get("/endpoints/tokens").expect(200);
    for visible in [stored, shown.to_string()] {
        assert!(!visible.contains("-token"), "{visible}");
    }
}

#[test]
fn rotations_go_on() {
    let (fixture, server) = upgraded();
    let receiver = fixture.receiver();
    server.publish("to.rotating", json!({}));
    assert!(await_at(&receiver, "rotating", 1)[0].is_signed_with("secret of rotating"));
    server.publish("to.standard", json!({}));
    let signatures = await_at(&receiver, "standard", 1).remove(0);
    assert_eq!(signatures.header("webhook-signature").unwrap().split(' ').count(), 2);

    let source = fixture.named("generic").parse().unwrap();
    for (secret, status) in [("old secret", 201), ("secret", 201), ("no secret", 401)] {
        server.receive(source, secret, &event(secret)).expect(status);
    }
}

#[test]
fn a_pending_retry_goes_on_with_its_id_its_body_and_its_count() {
    let (fixture, server) = upgraded();
    let (receiver, id) = (fixture.receiver(), fixture.named("retrying"));
    let sent = await_at(&receiver, "retrying", 1).remove(0);
    assert_eq!((sent.delivery_id(), sent.text()), (&*id, text(&fixture.record["bodies"][&id])));
    assert!(sent.is_signed_with("secret of retrying"));
    let delivery = server.await_status(&id, "succeeded");
    assert_eq!(delivery["attempt_count"], 2);
    let unrecorded = json!({"trigger": null, "url": null, "address": null, "request": null});
    assert_includes(&delivery["attempts"][0], unrecorded);
    assert!(delivery["attempts"][1]["request"]["body_sha256"].is_string());
}

#[test]
fn an_ordered_backlog_keeps_its_order_and_its_place_before_new_messages() {
    let (fixture, server) = upgraded();
    let message = json!({"event_type": "to.ordered", "data": 4, "ordering_key": "customer-7"});
    server.post("/messages", message).expect(202);
    let sent = await_at(&fixture.receiver(), "ordered", 4);
    assert_eq!(Vec::from_iter(sent.iter().map(|seen| seen.json()["data"].take())), [1, 2, 3, 4]);
}

#[test]
fn scheduled_and_paused_deliveries_wait_for_their_time() {
    let (fixture, server) = upgraded();
    let receiver = fixture.receiver();
    server.await_status(&fixture.named("scheduled soon"), "succeeded");
    for name in ["scheduled far ahead", "paused"] {
        assert_eq!(server.await_status(&fixture.named(name), "pending")["attempt_count"], 0);
    }
    server.patch("/endpoints/paused", json!({"paused": false})).expect(200);
    server.await_status(&fixture.named("paused"), "succeeded");
    assert_eq!(await_at(&receiver, "scheduled", 1).len(), 1);
}

#[test]
fn a_dead_letter_is_replayed_with_its_id_and_body() {
    let (fixture, server) = upgraded();
    let (receiver, id) = (fixture.receiver(), fixture.named("dead"));
    let letter = text(&server.list("/dead-letters")[0]["id"]);
    assert!(server.call(&format!("POST /dead-letters/{letter}/replay")).status < 300);
    let sent = await_at(&receiver, "dead", 1).remove(0);
    assert_eq!((sent.delivery_id(), sent.text()), (&*id, text(&fixture.record["bodies"][&id])));
}

#[test]
fn an_idempotency_key_still_gives_the_first_reply() {
    let (fixture, server) = upgraded();
    let publish = |data: i32| {
        let message = json!({"event_type": "to.done", "data": data, "idempotency_key": "once"});
        server.post("/messages", message)
    };
    assert_has_all_of(&publish(1).expect(202), &fixture.record["idempotent"], "the reply");
    publish(2).expect(409);
}

#[test]
fn what_waited_in_the_outbox_is_sent() {
    let (fixture, _server) = upgraded();
    let receiver = fixture.receiver();
    let own = await_at(&receiver, "own", 1)[0].json();
    assert_eq!(own["data"]["delivery_id"], fixture.named("dead"));
    if fixture.install.database.is_some() {
        assert!(await_at(&receiver, "done", 1)[0].text().contains(r#"{"from":  "sql"}"#));
    }
}

#[test]
fn a_forwarding_endpoint_sends_what_was_pending_and_retries_on_anything() {
    let (fixture, server) = upgraded();
    let sent = await_at(&fixture.receiver(), "forwarding", 1).remove(0);
    assert_eq!(sent.text(), r#"{"event_id": "e1", "event_type": "order.made"}"#);
    assert!(sent.is_signed_with("secret of forwarding"));
    for (endpoint, retry_on) in [("forwarding", "any"), ("tokens", "transient")] {
        assert_eq!(server.get(&format!("/endpoints/{endpoint}")).expect(200)["retry_on"], retry_on);
    }
}

/// Posts to one of the fixture's sources, and returns the status and how many events it added.
fn receive(
    (fixture, server): &(Fixture, Server),
    source: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> (u16, usize) {
    let source = fixture.named(source);
    let events = || server.list(&format!("/events?source_id={source}")).len();
    let sender = server.with_key("").with_header("Content-Type", "application/json");
    let sender = headers.iter().fold(sender, |api, (name, value)| api.with_header(name, value));
    let before = events();
    (sender.send("POST", &format!("/sources/{source}/receive"), body).status, events() - before)
}

fn mac(body: &str) -> String {
    hmac_hex("secret", body.as_bytes())
}

#[test]
fn a_generic_event_is_still_known_as_a_copy() {
    let (fixture, server) = upgraded();
    let source = fixture.named("generic").parse().unwrap();
    let copy = server.receive(source, "secret", &event("e1")).expect(200);
    assert_eq!(text(&copy["id"]), fixture.named("generic event"));
}

#[test]
fn a_github_delivery_is_still_known_as_a_copy() {
    let (upgraded, body) = (upgraded(), r#"{"ref": "refs/heads/main"}"#);
    let signature = format!("sha256={}", mac(body));
    for (delivery, added) in [("d1", 0), ("d2", 1)] {
        let headers = [
            ("X-Hub-Signature-256", &*signature),
            ("X-GitHub-Event", "push"),
            ("X-GitHub-Hook-ID", "7"),
            ("X-GitHub-Delivery", delivery),
        ];
        assert_eq!(receive(&upgraded, "github", &headers, body).1, added, "{delivery}");
    }
}

#[test]
fn a_linear_delivery_is_still_known_as_a_copy() {
    let upgraded = upgraded();
    for (delivery, added) in [("l1", 0), ("l2", 1)] {
        let body = json!({"type": "Issue", "webhookTimestamp": now_millis() + added}).to_string();
        let headers = [("Linear-Signature", &*mac(&body)), ("Linear-Delivery", delivery)];
        assert_eq!(receive(&upgraded, "linear", &headers, &body), (200, added as usize));
    }
}

#[test]
fn a_mailgun_event_is_still_known_as_a_copy_and_its_token_as_used() {
    let upgraded = upgraded();
    for (token, id, expected) in
        [("t1", "m2", (401, 0)), ("t2", "m1", (200, 0)), ("t3", "m2", (200, 1))]
    {
        let time = (now_millis() / 1000).to_string();
        let body = json!({
            "signature": {"timestamp": time, "token": token, "signature": mac(&format!("{time}{token}"))},
            "event-data": {"id": id, "event": "delivered", "timestamp": 1_700_000_000.5},
        });
        assert_eq!(receive(&upgraded, "mailgun", &[], &body.to_string()), expected, "{token}");
    }
}

#[test]
fn a_custom_source_without_an_id_keeps_equal_bodies_until_its_owner_says_otherwise() {
    let (upgraded, body) = (upgraded(), r#"{"state": "down"}"#);
    let added = || receive(&upgraded, "custom", &[("X-Signature", &mac(body))], body).1;
    assert_eq!(added(), 1);

    let custom = json!({"custom": {"header": "X-Signature", "keep_equal_bodies": false}});
    upgraded.1.patch(&format!("/sources/{}", upgraded.0.named("custom")), custom).expect(200);
    assert_eq!(added(), 0);
}
