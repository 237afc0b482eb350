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
