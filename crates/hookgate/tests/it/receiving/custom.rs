//! Senders that a custom source describes: by URL alone, in batches, or with a handshake.

use super::*;

/// The path of a source's `url`.
fn path_of(api: &Api, source: &Value) -> String {
    text(&source["url"])[api.url.len()..].to_owned()
}

#[test]
fn a_token_in_the_url_is_generated_shown_once_and_kept_out_of_events() {
    let server = Server::dev();
    let fields = json!({"name": "shop", "provider": "custom", "custom": {"auth": "url"}});
    server
        .post("/sources", merged(fields.clone(), &json!({"secret": "mine"})))
        .expect_invalid("secret");
    let path = path_of(&server, &server.post("/sources", fields).expect(201));
    let token = path.strip_prefix("/sources/1/receive/").unwrap();
    assert!(token.len() >= 32);

    let sender = server.with_key("").with_header("Referer", &path);
    sender.send("POST", &format!("{path}?from={token}"), format!("sent to {path}.")).expect(200);
    sender.send("PUT", &format!("{path}/"), "second").expect(200);
    for wrong in ["/sources/1/receive", "/sources/1/receive/", &path[..path.len() - 1]] {
        sender.send("POST", wrong, "forged").expect(401);
    }
    assert_eq!(last_rejection(&server, "/sources/1")["code"], "token_mismatch");
    let payloads = ["sent to /sources/1/receive/[redacted].", "second"];
    assert_eq!(stored(&server, "/sources/1", "payload"), payloads);

    let renamed = server.patch("/sources/1", json!({"name": "other"})).text();
    let shown =
        ["/sources", "/events", "/sources/1/rejections"].map(|path| server.get(path).text());
    assert!(!(shown.concat() + &renamed + &server.log()).contains(&token[..20]));
}

#[test]
fn a_token_in_the_url_is_rotated_and_never_doubles_as_a_signing_secret() {
    let server = Server::dev();
    let source = open_source(&server, json!({}));
    let rotate = |fields| server.post(&format!("{source}/rotate-secret"), fields);
    let status = |path: &String| server.with_key("").send("POST", path, "{}").status;

    let switched = server.patch(&source, json!({"custom": {"auth": "url"}})).expect(200);
    let first = path_of(&server, &switched);
    assert_eq!(status(&format!("{source}/receive/open%20sesame")), 401);
    rotate(json!({"secret": "mine"})).expect_invalid("secret");
    let second = path_of(&server, &rotate(json!({})).expect(200));
    assert_eq!([&first, &second].map(status), [200, 200]);
    let third = path_of(&server, &rotate(json!({"overlap_seconds": 0})).expect(200));
    assert_eq!([&first, &second, &third].map(status), [401, 401, 200]);

    let signed = json!({"custom": {"header": "X-Signature"}});
    server.patch(&source, signed.clone()).expect_invalid("secret");
    server.patch(&source, merged(signed, &json!({"secret": "mine"}))).expect(200);
    assert_eq!(status(&third), 404);
}

#[test]
fn head_and_get_are_answered_without_storing_and_put_is_taken() {
    let server = Server::dev();
    let source = open_source(&server, json!({}));
    let (sender, path) = (server.with_key(""), format!("{source}/receive"));
    for method in ["HEAD", "GET"] {
        sender.send(method, &path, "").expect(200);
    }
    sender.send("PUT", &path, "forged").expect(401);
    sender.with_header(TOKEN.0, TOKEN.1).send("PUT", &path, "alert").expect(200);
    assert_eq!(stored(&server, &source, "payload"), ["alert"]);
}

#[test]
fn each_element_of_a_batch_is_an_event_known_by_all_parts_of_its_id() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let custom = json!({"batch": "body:", "id": ["body:portalId", "body:eventId"], "event_type": "body:kind"});
    let source = open_source(&server, custom);
    server.endpoint(&receiver.url, json!({"source_id": 1, "events": ["deal"]}));
    let change = |portal: &str, id: &str, kind: &str, attempt: u8| json!({"portalId": portal, "eventId": id, "kind": kind, "attemptNumber": attempt});
    for batch in [
        json!([change("1", "7", "contact", 0), change("1", "8", "deal", 0)]),
        json!([change("1", "8", "deal", 1), change("2", "7", "contact", 0)]),
        json!([change("a:b", "c", "contact", 0), change("a", "b:c", "contact", 0)]),
        json!([{"portalId": 1}, {"portalId": 1}]),
        json!([]),
        change("3", "7", "contact", 0),
    ] {
        post_to(&server, &source, &[TOKEN], batch.to_string()).expect(200);
    }
    let ids = ["1:7", "1:8", "2:7", "a:b:c", "a:b:c", "null", "null", "3:7"];
    assert_eq!(stored(&server, &source, "event_id"), ids);
    assert_eq!(receiver.await_requests(1)[0].text(), change("1", "8", "deal", 0).to_string());
    assert_eq!(server.list("/deliveries").len(), 1);
}

#[test]
fn a_handshake_gets_its_text_back_unsigned_and_is_not_stored() {
    let server = Server::dev();
    let source =
        open_source(&server, json!({"echo": "query:validationToken", "batch": "body:value"}));
    let sender = server.with_key("");
    let path = |token: &str| format!("{source}/receive?validationToken={token}");
    for method in ["POST", "GET"] {
        let reply = sender.send(method, &path("Validation%3A+%3Cb%3E"), "");
        let answer = (reply.status, reply.text(), reply.header("content-type"));
        assert_eq!(answer, (200, "Validation: <b>".into(), Some("text/plain")));
    }
    sender.send("POST", &path(&"x".repeat(4_097)), "").expect_problem(422, "4096");
    post_to(&server, &source, &[], r#"{"value": [1]}"#).expect(401);
    post_to(&server, &source, &[TOKEN], r#"{"value": [{"a": 1}, {"b": 2}]}"#).expect(200);
    assert_eq!(stored(&server, &source, "payload"), [r#"{"a": 1}"#, r#"{"b": 2}"#]);
}

#[test]
fn an_event_that_also_has_a_value_to_echo_is_stored() {
    let server = Server::dev();
    let source = open_source(&server, json!({"echo": "body:challenge", "id": "body:id"}));
    for (headers, body) in [
        (&[TOKEN][..], r#"{"id": "signed", "challenge": "abc"}"#),
        (&[TOKEN][..], r#"{"challenge": "abc"}"#),
        (&[][..], r#"{"id": "unsigned", "challenge": "abc"}"#),
    ] {
        let reply = post_to(&server, &source, headers, body);
        assert_eq!((reply.status, reply.text()), (200, "abc".into()));
    }
    let long = json!({"id": "long", "challenge": "x".repeat(5_000)});
    post_to(&server, &source, &[TOKEN], long.to_string()).expect(200);
    assert_eq!(stored(&server, &source, "event_id"), ["signed", "long"]);
}

#[test]
fn a_handshake_to_a_url_with_its_token_is_echoed() {
    let server = Server::dev();
    let custom = json!({"auth": "url", "echo": "query:validationToken", "batch": "body:value", "id": "body:id"});
    let fields = json!({"name": "mail", "provider": "custom", "custom": custom});
    let path = path_of(&server, &server.post("/sources", fields).expect(201));
    let reply = server.with_key("").send("POST", &format!("{path}?validationToken=abc"), "");
    assert_eq!((reply.status, reply.text()), (200, "abc".into()));
    assert!(server.list("/events").is_empty());
}

#[test]
fn a_batch_that_would_repeat_too_much_of_its_request_is_refused() {
    let server = Server::dev_with(&["--max-inbound-size", "64KiB"]);
    let source = open_source(&server, json!({"batch": "body:"}));
    let sender = server.with_key("").with_header(TOKEN.0, TOKEN.1);
    let path = format!("{source}/receive?filler={}", "x".repeat(4_000));
    let batch = |elements: usize| json!(vec![1; elements]).to_string();
    sender.send("POST", &path, batch(100)).expect_problem(413, "100 events");
    assert_eq!(last_rejection(&server, &source)["code"], "too_large");
    sender.send("POST", &path, batch(10)).expect(200);
    assert_eq!(stored(&server, &source, "payload").len(), 10);
}

#[test]
fn choosing_events_by_type_needs_a_source_that_gives_types() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = open_source(&server, json!({}));
    server.endpoint(&receiver.url, json!({"id": "e", "source_id": 1, "events": ["*"]}));
    let by_type = json!({"events": ["deal"]});
    let another = merged(json!({"url": receiver.url, "source_id": 1}), &by_type);
    server.post("/endpoints", another).expect_invalid("events");
    server.patch("/endpoints/e", by_type.clone()).expect_invalid("events");

    let untyped = json!({"auth": "token", "header": TOKEN.0});
    let typed = merged(untyped.clone(), &json!({"event_type": "body:kind"}));
    server.patch(&source, json!({"custom": typed})).expect(200);
    server.patch("/endpoints/e", by_type).expect(200);
    server.patch(&source, json!({"custom": untyped})).expect_invalid("custom.event_type");
    server.patch("/endpoints/e", json!({"active": false})).expect(200);
    server.patch(&source, json!({"custom": untyped})).expect(200);
    server.patch("/endpoints/e", json!({"description": "unrelated"})).expect(200);
}

#[test]
fn a_repeated_secret_and_a_urls_password_are_redacted_but_a_signed_body_is_kept() {
    let server = Server::dev();
    let source = open_source(&server, json!({}));
    let referer = ("Referer", "https://bob:hunter2@example.com/a@b");
    post_to(&server, &source, &[TOKEN, referer], "a=open sesame&b=open+sesame").expect(200);
    let event = server.list(&format!("{source}/events")).pop().unwrap();
    assert_eq!(event["payload"], "a=[redacted]&b=[redacted]");
    assert_eq!(event["headers"]["referer"], "https://[redacted]@example.com/a@b");

    let custom = |secret: &str, custom: Value| {
        new_source(&server, json!({"provider": "custom", "secret": secret, "custom": custom}))
    };
    let source = custom("bob:long-password", json!({"auth": "basic"}));
    let proof = format!("Basic {}", BASE64_STANDARD.encode("bob:long-password"));
    let body = format!("bob:long-password, long-password, {proof}");
    post_to(&server, &source, &[("Authorization", &proof)], body).expect(200);
    assert_eq!(stored(&server, &source, "payload"), ["[redacted], [redacted], Basic [redacted]="]);

    let (source, body) = (custom("long-secret", json!({"header": "X-S"})), "a long-secret");
    let mac = hmac_hex("long-secret", body.as_bytes());
    post_to(&server, &source, &[("X-S", &mac)], body).expect(200);
    assert_eq!(stored(&server, &source, "payload"), [body]);
}
