//! Forwarding bodies that are not plain JSON, and the headers that describe them.

use super::*;

#[test]
fn a_twilio_get_is_filtered_and_forwarded_as_a_form() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = new_source(&server, json!({"provider": "twilio", "secret": "secret"}));
    server.endpoint(&receiver.url, json!({"source_id": 1, "filter": {"EventType": "delivered"}}));
    for query in ["EventType=sent", "EventType=delivered"] {
        let path = format!("{source}/receive?{query}");
        twilio_sender(&server, &format!("{}{path}", server.url)).get(&path).expect(200);
    }
    let seen = &receiver.await_requests(1)[0];
    assert_eq!((&*seen.text(), seen.header("content-type")), ("EventType=delivered", Some(FORM)));
    assert_eq!(server.list("/deliveries").len(), 1);
}

#[test]
fn a_filter_reads_form_fields_on_arrival_on_replay_and_in_a_backfill() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = open_source(&server, json!({}));
    let endpoint = json!({"source_id": 1, "filter": {"To": "+49 1"}});
    server.endpoint(&receiver.url, endpoint.clone());
    let multipart = "--b\r\nContent-Disposition: form-data; name=\"To\"\r\n\r\n+49 1\r\n--b--\r\n";
    for (content_type, body) in [
        ("Application/X-WWW-Form-Urlencoded; charset=utf-8", "Body=hi&To=%2B49+1&To=2"),
        ("multipart/form-data; boundary=b", multipart),
        (FORM, r#"{"To": "+49 1"}"#),
        (FORM, "To=%2B49+2"),
        ("text/plain", "To=%2B49+1"),
    ] {
        post_to(&server, &source, &[TOKEN, ("Content-Type", content_type)], body).expect(200);
    }
    assert_eq!(column(&server.list("/deliveries"), "source_event_id"), ["1", "2", "3"]);

    let replay = |id| server.call(&format!("POST /events/{id}/replay")).expect(202);
    let replayed = [1, 2, 3, 4, 5].map(|id| replay(id)["deliveries"] != json!([]));
    assert_eq!(replayed, [true, true, true, false, false]);

    let late = server.endpoint(&receiver.url, endpoint);
    let backfill =
        server.post(&format!("/endpoints/{late}/backfill"), json!({"since": "2020-01-01"}));
    assert_eq!(backfill.expect(202)["count"], 3);
}

#[test]
fn the_encoding_and_the_declared_id_and_type_are_forwarded_and_shown_in_lower_case() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let labels = json!({"id": "header:X-Session", "event_type": "header:X-Event-Key"});
    let source = open_source(&server, labels);
    server.endpoint(&receiver.url, json!({"source_id": 1}));
    let gzipped = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0";
    let passed_on = [
        ("content-type", "text/csv"),
        ("content-encoding", "gzip"),
        ("x-session", "7"),
        ("x-event-key", "repo:push"),
    ];
    let headers = [&passed_on[..], &[TOKEN, ("X-Api-Key", "hush")]].concat();
    post_to(&server, &source, &headers, gzipped).expect(200);

    let seen = &receiver.await_requests(1)[0];
    assert!(seen.body == gzipped && seen.header("x-api-key").is_none());
    assert!(passed_on.iter().all(|(name, value)| seen.header(name) == Some(value)), "{seen:?}");

    let (passed_on, event) = (Value::from_iter(passed_on), server.get("/events/1").expect(200));
    assert_eq!(event["forwarded_headers"], passed_on);
    assert_includes(
        &event["headers"],
        json!({"x-event-key": "repo:push", "x-api-key": "[redacted]"}),
    );
    let own = json!({"x-nextpdf-delivery-id": seen.delivery_id(), "x-nextpdf-event": "repo:push",
        "hookgate-source-id": "1", "hookgate-event-id": "1"});
    let delivery = server.await_status(seen.delivery_id(), "succeeded");
    assert_eq!(delivery["request"]["headers"], merged(passed_on, &own));
}

#[test]
fn a_declared_header_that_holds_the_secret_is_still_withheld() {
    let server = Server::dev();
    let source = open_source(&server, json!({"id": "header:X-Event-Key"}));
    post_to(&server, &source, &[TOKEN, ("X-Event-Key", TOKEN.1)], "{}").expect(200);
    let event = server.get("/events/1").expect(200);
    assert_eq!(event["headers"]["x-event-key"], "[redacted]");
    assert_eq!(event["forwarded_headers"].get("x-event-key"), None);
}

#[test]
fn json_after_a_byte_order_mark_is_read_and_forwarded_as_it_came() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let generic = source_of(&server, "generic");
    server.endpoint(&receiver.url, json!({"source_id": 1, "events": ["order.made"]}));
    let body = format!("\u{feff}{}", event("1"));
    post_signed(&server, &generic, &[], &body).expect(201);
    post_signed(&server, &generic, &[], event("1")).expect(200);
    assert_eq!(receiver.await_requests(1)[0].body, body.as_bytes());

    let batches = open_source(&server, json!({"batch": "body:", "id": "body:id"}));
    post_to(&server, &batches, &[TOKEN], "\u{feff}[{\"id\": 1}, {\"id\": 2}]").expect(200);
    assert_eq!(stored(&server, &batches, "event_id"), ["1", "2"]);
}

#[test]
fn a_gzip_body_is_read_and_filtered_decoded_and_forwarded_as_it_came() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = source_of(&server, "generic");
    let endpoint = json!({"source_id": 1, "events": ["order.made"], "filter": {"event_id": "1"}});
    server.endpoint(&receiver.url, endpoint.clone());
    let send =
        |body: &str| post_signed(&server, &source, &[("Content-Encoding", "GZip")], gzip(body));
    send(&event("1")).expect(201);
    send(&event("2")).expect(201);
    send(&format!("{}\n", event("1"))).expect(200);

    let seen = &receiver.await_requests(1)[0];
    assert_eq!((&seen.body, seen.header("content-encoding")), (&gzip(&event("1")), Some("GZip")));
    assert_eq!(column(&server.list("/deliveries"), "source_event_id"), ["1"]);
    let replay = |id| server.call(&format!("POST /events/{id}/replay")).expect(202);
    assert_eq!([1, 2].map(|id| replay(id)["deliveries"] != json!([])), [true, false]);
    let late = server.endpoint(&receiver.url, endpoint);
    let backfill =
        server.post(&format!("/endpoints/{late}/backfill"), json!({"since": "2020-01-01"}));
    assert_eq!(backfill.expect(202)["count"], 1);
}

#[test]
fn a_compressed_body_is_verified_first_and_then_held_to_the_size_limit() {
    let server = Server::dev_with(&["--max-inbound-size", "64KiB"]);
    let source = source_of(&server, "generic");
    let encoding = [("Content-Encoding", "gzip")];
    let of_size = |size: usize| gzip(&(event("1") + &" ".repeat(size))[..size]);
    post_to(&server, &source, &encoding, of_size(65_537)).expect(401);
    post_signed(&server, &source, &encoding, of_size(65_537)).expect_problem(413, "65536");
    assert_eq!(last_rejection(&server, &source)["code"], "too_large");
    post_signed(&server, &source, &encoding, &of_size(999)[..30]).expect_problem(422, "gzip");
    post_signed(&server, &source, &encoding, of_size(65_536)).expect(201);
}

#[test]
fn the_elements_of_a_compressed_batch_are_forwarded_as_plain_json() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = open_source(&server, json!({"batch": "form:events"}));
    server.endpoint(&receiver.url, json!({"source_id": 1}));
    let headers = [TOKEN, ("Content-Type", FORM), ("Content-Encoding", "gzip")];
    post_to(&server, &source, &headers, gzip("events=%5B%7B%7D%5D")).expect(200);
    let seen = &receiver.await_requests(1)[0];
    let described = ["content-type", "content-encoding"].map(|name| seen.header(name));
    assert_eq!((&*seen.text(), described), ("{}", [Some("application/json"), None]));
}
