//! Envelopes, signatures and secrets.

use aws_lc_rs::signature;
use base64::prelude::*;

use super::{wire::*, *};

#[test]
fn a_published_message_arrives_signed_in_its_envelope() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let endpoint = server.post("/endpoints", json!({"url": receiver.url})).expect(201);
    let accepted = server
        .post(
            "/messages",
            json!({"event_type": "invoice.paid", "job_id": "jöb/1", "data": {"n": 1}}),
        )
        .expect(202);
    let id = text(&accepted["deliveries"][0]["id"]);
    assert_eq!(accepted["deliveries"][0]["endpoint_id"], endpoint["id"]);
    assert!(id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));

    let seen = &receiver.await_requests(1)[0];
    let timestamp = text(&seen.json()["timestamp"]);
    let expected = format!(
        r#"{{"delivery_id":"{id}","job_id":"j\u00f6b/1","event_type":"invoice.paid","data":{{"n":1}},"timestamp":"{timestamp}","tenant_id":"default"}}"#
    );
    assert_eq!(seen.text(), expected);
    assert!(seen.is_signed_with(&text(&endpoint["secret"])));
    assert_eq!(seen.header("x-nextpdf-event"), Some("invoice.paid"));
    assert_eq!(seen.header("content-type"), Some("application/json"));
    assert_eq!(server.await_status(&id, "succeeded")["attempts"][0]["http_status"], 200);
}

#[test]
fn data_arrives_and_is_shown_byte_for_byte() {
    let (server, receiver) = sending_to(200, json!({"paused": true}));
    server.endpoint(&receiver.url, json!({"format": "standard"}));
    let all = [
        r#"{"b":1,"a":2}"#,
        "7615917337495251231",
        "1.10",
        "1.79e308",
        "1E999",
        r#""\u0000""#,
        r#""\ud800 \/ 🎉""#,
        "{ \"a\" : 1,\r\n\t\"a\" : null }",
        "null",
    ];
    for data in all {
        let message = format!(r#"{{"event_type": "a", "data": {data}}}"#);
        let id = text(&server.send("POST", "/messages", message).expect(202)["id"]);
        assert!(
            server.get(&format!("/messages/{id}")).text().contains(&format!(r#""data":{data},"#))
        );
    }
    // The paused endpoint's copies come from the store.
    server.patch("/endpoints/hook", json!({"paused": false})).expect(200);
    let bodies: String = receiver.await_requests(2 * all.len()).iter().map(Seen::text).collect();
    for data in all {
        assert!(bodies.contains(&format!(r#""data":{data},"timestamp""#)), "{data}");
        assert!(bodies.contains(&format!(r#""data":{data}}}"#)), "{data}");
    }
}

#[test]
fn the_signature_has_the_events_time_unless_that_is_stale() {
    let (server, receiver) = sending_to(200, json!({"secret": "secret"}));
    for (offset, is_kept) in [(-100, true), (100, true), (-250, false), (400, false)] {
        let (timestamp, before) = (json!(in_seconds(offset)), now_millis() / 1000);
        let seen = deliver(&server, &receiver, json!({"timestamp": timestamp}));
        let signed_at: i64 = seen.header("x-nextpdf-timestamp").unwrap().parse().unwrap();
        let at_event = millis(&timestamp) / 1000;
        let expected = if is_kept { at_event..=at_event } else { before..=now_millis() / 1000 };
        assert!(expected.contains(&signed_at) && seen.is_signed_with("secret"), "{offset}");
        assert_eq!(millis(&seen.json()["timestamp"]), millis(&timestamp));
    }
    for (given, sent) in [
        ("2026-01-02T04:04:05.678+01:00", "2026-01-02T03:04:05.678+00:00"),
        ("1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500+00:00"),
        ("9999-12-30", "9999-12-30T00:00:00.000+00:00"),
    ] {
        assert_eq!(
            deliver(&server, &receiver, json!({"timestamp": given})).json()["timestamp"],
            sent
        );
    }
}

#[test]
fn standard_signs_with_every_live_secret() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let fields = json!({"id": "hook", "url": receiver.url, "format": "standard"});
    let first = server.post("/endpoints", fields).expect(201);
    let delivery = publish_with(&server, json!({"data": [1], "timestamp": "2026-01-02T03:04:05Z"}));
    let seen = &receiver.await_requests(1)[0];
    assert_eq!(seen.header("webhook-id"), Some(&*delivery));
    assert_includes(&seen.json(), json!({"type": "invoice.paid", "data": [1]}));
    assert_eq!(seen.json().as_object().unwrap().len(), 3);
    assert_eq!(seen.header("webhook-signature"), Some(&*standard_hmac(seen, &first["secret"])));
    assert_eq!(seen.header("x-nextpdf-signature"), None);

    let rotate = |fields| server.post("/endpoints/hook/rotate-secret", fields).expect(200);
    let assert_signed_by = |endpoints: &[&Value]| {
        let seen = deliver(&server, &receiver, json!({}));
        let sent: Vec<_> = seen.header("webhook-signature").unwrap().split(' ').collect();
        assert_eq!(sent.len(), endpoints.len());
        assert!(endpoints.iter().all(|it| sent.contains(&&*standard_hmac(&seen, &it["secret"]))));
    };
    assert_signed_by(&[&first, &rotate(json!({}))]);
    assert_signed_by(&[&rotate(json!({"overlap_seconds": 0}))]);
}

#[test]
fn a_whsk_secret_signs_with_ed25519_and_so_does_its_successor() {
    let secret = format!("whsk_{}", BASE64_STANDARD.encode([7; 32]));
    let (server, receiver) = sending_to(200, json!({"format": "standard", "secret": secret}));
    let verifies = |endpoint: &Value| {
        let seen = deliver(&server, &receiver, json!({}));
        let sent = seen.header("webhook-signature").unwrap();
        let key = decoded(&text(&endpoint["public_key"]));
        let key = signature::UnparsedPublicKey::new(&signature::ED25519, key);
        assert!(sent.starts_with("v1a,"));
        key.verify(standard_signed_string(&seen).as_bytes(), &decoded(sent)).is_ok()
    };
    let first = server.get("/endpoints/hook").expect(200);
    assert!(verifies(&first));
    let next =
        server.post("/endpoints/hook/rotate-secret", json!({"overlap_seconds": 0})).expect(200);
    assert!(verifies(&next) && !verifies(&first));
}

#[test]
fn nextpdf_keeps_the_old_secret_until_the_overlap_ends() {
    let (server, receiver) = sending_to(200, json!({"secret": "first"}));
    let rotated =
        server.post("/endpoints/hook/rotate-secret", json!({"secret": "next"})).expect(200);
    assert!(rotated.get("secret").is_none());
    assert!(deliver(&server, &receiver, json!({})).is_signed_with("first"));
    server.patch("/endpoints/hook", json!({"secret": "last"})).expect(200);
    assert!(deliver(&server, &receiver, json!({})).is_signed_with("last"));
}

#[test]
fn the_header_prefix_can_be_replaced() {
    let server = Server::dev_with(&["--header-prefix", "X-Acme"]);
    let receiver = Receiver::answering(200);
    server.endpoint(&receiver.url, json!({}));
    let seen = deliver(&server, &receiver, json!({}));
    let mut names: Vec<_> = seen.headers.iter().map(|(name, _)| name.as_str()).collect();
    names.retain(|name| name.starts_with("X-"));
    names.sort();
    assert_eq!(
        names,
        ["X-Acme-Delivery-Id", "X-Acme-Event", "X-Acme-Signature", "X-Acme-Timestamp"]
    );
}

#[test]
fn a_rotation_without_overlap_ends_the_secrets_of_earlier_rotations_too() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "e", "secret": "leaked"}));
    let rotate = |rotation| server.post("/endpoints/e/rotate-secret", rotation).expect(200);
    let overlap_until = millis(&rotate(json!({"secret": "second"}))["overlap_until"]);
    assert!((86_000_000..=86_400_000).contains(&(overlap_until - now_millis())));

    assert!(rotate(json!({"secret": "third", "overlap_seconds": 0}))["overlap_until"].is_null());
    server.publish_one();
    assert!(receiver.await_requests(1)[0].is_signed_with("third"));
}
