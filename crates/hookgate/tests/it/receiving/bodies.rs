//! Forwarding bodies that are not plain JSON, and the headers that describe them.

use super::*;

const TOKEN: (&str, &str) = ("X-Door", "open sesame");

/// A source that takes any body with [`TOKEN`].
fn open_source(api: &Api, custom: Value) -> String {
    let custom = merged(json!({"auth": "token", "header": TOKEN.0}), &custom);
    new_source(api, json!({"provider": "custom", "secret": TOKEN.1, "custom": custom}))
}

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
    let own = json!({"x-nextpdf-delivery-id": seen.delivery_id(), "x-nextpdf-event": "repo:push"});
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
