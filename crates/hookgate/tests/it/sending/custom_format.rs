//! The format `custom`, whose description is that of a custom source.

use super::{wire::request_of, *};

fn described(custom: Value) -> Value {
    json!({"format": "custom", "custom": custom, "secret": "first"})
}

/// Sends a message to a source with the endpoint's own description, and returns the event.
#[track_caller]
fn round_trip(server: &Server, custom: Value) -> Value {
    let fields = json!({"url": server.url, "format": "custom", "custom": custom, "envelope": false, "retry": retry(1, 0.0)});
    let endpoint = server.post("/endpoints", fields).expect(201);
    let key = endpoint.get("public_key").filter(|key| key.is_string());
    let key = key.unwrap_or(&endpoint["secret"]);
    let source = json!({"name": "twin", "provider": "custom", "custom": custom, "secret": key});
    let source = server.post("/sources", source).expect(201);
    let path = format!("/endpoints/{}", text(&endpoint["id"]));
    server.patch(&path, json!({"url": source["url"]})).expect(200);

    let data = json!({"meta": {"id": "e1", "kind": "in.body", "at": now_millis() / 1000}});
    let delivery = text(&server.publish("invoice.paid", data)["deliveries"][0]["id"]);
    let delivery = server.await_attempts(&delivery, 1);
    assert_eq!(delivery["status"], "succeeded", "{custom}: {delivery}");
    server.delete(&path).expect(204);
    server.list(&format!("/events?source_id={}", source["id"])).remove(0)
}

#[test]
fn a_source_with_the_same_description_accepts_each_algorithm_and_encoding() {
    let server = Server::dev();
    for fields in [
        json!({}),
        json!({"algorithm": "hmac-sha1", "prefix": "sha1="}),
        json!({"algorithm": "hmac-sha512", "encoding": "base64"}),
        json!({"secret_encoding": "base64", "encoding": "base64"}),
        json!({"secret_encoding": "hex"}),
        json!({"algorithm": "ed25519", "secret_encoding": "hex"}),
        json!({"algorithm": "ecdsa-p256-sha256", "secret_encoding": "base64", "encoding": "base64"}),
    ] {
        let event = round_trip(&server, merged(json!({"header": "X-Signature"}), &fields));
        assert_eq!(event["payload"].to_string().matches("in.body").count(), 1, "{fields}");
    }
}

#[test]
fn a_source_with_the_same_description_finds_the_time_id_and_type_in_each_kind_of_place() {
    let server = Server::dev();
    let signed =
        json!({"header": "X-Signature", "signed_string": "{method} {url} {id}.{timestamp}.{body}"});
    let in_headers =
        json!({"timestamp": "header:X-Time", "id": "header:X-Id", "event_type": "header:X-Type"});
    for (places, event_type) in [
        (in_headers.clone(), "invoice.paid"),
        (merged(in_headers.clone(), &json!({"timestamp_format": "milliseconds"})), "invoice.paid"),
        (merged(in_headers, &json!({"timestamp_format": "rfc3339"})), "invoice.paid"),
        (
            json!({"separator": ",", "prefix": "v1=", "timestamp": "signature:t=", "id": "signature:id=", "event_type": "signature:e="}),
            "invoice.paid",
        ),
        (
            json!({"timestamp": "body:meta.at", "id": "body:meta.id", "event_type": "body:meta.kind"}),
            "in.body",
        ),
    ] {
        assert_eq!(round_trip(&server, merged(signed.clone(), &places))["event_type"], event_type);
    }
}

#[test]
fn a_list_has_every_live_signature_and_a_single_header_keeps_the_oldest() {
    let list = json!({"header": "X-Signature", "separator": ",", "prefix": "v1=", "timestamp": "signature:t=", "signed_string": "{timestamp}.{body}"});
    let (server, receiver) = sending_to(200, described(list));
    server.post("/endpoints/hook/rotate-secret", json!({"secret": "next"})).expect(200);
    let seen = deliver(&server, &receiver, json!({}));
    let header = seen.header("x-signature").unwrap();
    let time = &header[2..header.find(',').unwrap()];
    let signed = format!("{time}.{}", seen.text());
    let [first, next] = ["first", "next"].map(|secret| hmac_hex(secret, signed.as_bytes()));
    assert_eq!(header, format!("t={time},v1={first},v1={next}"));

    server.patch("/endpoints/hook", json!({"custom": {"header": "X-Signature"}})).expect(200);
    let seen = deliver(&server, &receiver, json!({}));
    assert_eq!(seen.header("x-signature"), Some(&*hmac_hex("first", &seen.body)));
}

#[test]
fn an_attempt_shows_what_it_sent_after_the_description_has_changed() {
    let custom = json!({"header": "X-Acme-SIG", "timestamp": "header:X-Time", "id": "header:X-Id", "signed_string": "{id}{timestamp}{url}{header:X-Key}{body}"});
    let fields = merged(described(custom), &json!({"headers": {"X-Key": "header-token"}}));
    let (server, receiver) = sending_to(200, fields);
    let delivery = server.publish_one();
    server.await_status(&delivery, "succeeded");
    let change = json!({"custom": {"header": "X-Other"}, "envelope": false, "secret": "next", "headers": null});
    server.patch("/endpoints/hook", change).expect(200);

    let seen = &receiver.seen()[0];
    assert!(seen.headers.iter().any(|(name, _)| name == "X-Acme-SIG"), "{seen:?}");
    let attempt = &server.await_attempts(&delivery, 1)["attempts"][0];
    assert_eq!(attempt["request"], request_of(seen, &["x-key"]));
}

#[test]
fn a_body_that_lacks_what_the_signature_covers_is_never_sent() {
    let custom =
        json!({"header": "X-Signature", "id": "body:missing", "signed_string": "{id}{body}"});
    let (server, receiver) =
        sending_to(200, merged(described(custom), &json!({"retry": retry(1, 0.0)})));
    let delivery = server.await_status(&server.publish_one(), "dead");
    assert!(text(&delivery["last_error"]).contains("cannot sign"), "{delivery}");
    assert_eq!(receiver.count(), 0);
}

#[test]
fn a_description_that_a_sender_cannot_follow_is_refused_by_name() {
    let (server, _receiver) = sending_to(200, json!({}));
    server.patch("/endpoints/hook", json!({"format": "custom"})).expect_invalid("custom");
    for (field, fields) in [
        ("custom.auth", json!({"auth": "token"})),
        ("custom.batch", json!({"batch": "body:"})),
        ("custom.id", json!({"id": "query:id"})),
        ("custom.event_type", json!({"id": "header:X-Id", "event_type": "header:x-id"})),
        ("custom", json!({"header": "Content-Length"})),
        ("custom.header", json!({"header": "X\r\nY"})),
        ("secret", json!({"algorithm": "ed25519", "secret_encoding": "hex"})),
    ] {
        let custom = merged(json!({"header": "X-Signature"}), &fields);
        let refusal = server.patch("/endpoints/hook", described(custom)).expect(422);
        assert!(text(&refusal["field"]).starts_with(field), "{fields}: {refusal}");
    }
}
