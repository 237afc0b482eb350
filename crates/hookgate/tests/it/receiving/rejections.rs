use super::*;

#[test]
fn the_sender_gets_a_plain_401_and_the_operator_the_reason() {
    let server = Server::dev();
    let body = r#"{"id": "evt_1", "type": "private.matter"}"#;
    let stripe = |secret, offset| ("Stripe-Signature", stripe_signature(secret, offset, body));
    for ((header, value), code, words) in [
        (("X-Other", "1".into()), "header_missing", "Stripe-Signature"),
        (("X-Hub-Signature-256", "sha256=00".into()), "header_missing", "github"),
        (stripe("wrong", 0), "signature_mismatch", "signature"),
        (stripe("current\n", 0), "secret_whitespace", "whitespace"),
        (stripe("retired", 0), "secret_retired", "secret"),
        (stripe("current", -1000), "timestamp_too_old", "seconds in the past"),
    ] {
        let source = new_source(&server, json!({"provider": "stripe", "secret": "retired"}));
        let rotation = json!({"secret": "current", "overlap_seconds": 0});
        server.post(&format!("{source}/rotate-secret"), rotation).expect(200);
        let problem = post_to(&server, &source, &[(header, &value)], body).expect(401);
        assert_eq!(problem["detail"], "The signature is missing or not valid.");

        let rejection = last_rejection(&server, &source);
        assert_includes(&rejection, json!({"code": code, "http_status": 401}));
        assert!(text(&rejection["reason"]).contains(words), "{rejection}");
        assert!(!rejection.to_string().contains("private.matter"));
    }
    assert!(server.list("/events").is_empty());

    server.patch("/sources/1", json!({"tolerance_seconds": 2000})).expect(200);
    let (header, value) = stripe("current", -1000);
    post_to(&server, "/sources/1", &[(header, &value)], body).expect(200);
}

#[test]
fn only_the_last_hundred_are_kept() {
    let server = Server::dev();
    let source = server.source("secret");
    for _ in 0..2 {
        (0..70).for_each(|_| drop(server.receive(source, "wrong", "{}").expect(401)));
        server.list("/sources/1/rejections");
    }
    server.receive(source, "secret", "{}").expect(422);
    let kept = server.await_list("/sources/1/rejections", 100);
    assert_includes(&kept[99], json!({"code": "field_missing", "http_status": 422}));
    assert_eq!(row_count(&server, "rejections"), 100);
}

#[test]
fn a_wrong_method_gets_allow_and_is_listed_as_is_a_wrong_path() {
    let server = Server::dev();
    let sender = server.with_key("");
    let (github, twilio) = (source_of(&server, "github"), source_of(&server, "twilio"));
    let custom = open_source(&server, json!({}));
    for (source, methods, allowed) in [
        (&github, &["HEAD", "GET", "PUT", "PATCH", "DELETE", "OPTIONS"][..], "POST"),
        (&twilio, &["HEAD", "PUT"], "GET, POST"),
        (&custom, &["DELETE"], "GET, HEAD, POST, PUT"),
    ] {
        for method in methods {
            let reply = sender.call(&format!("{method} {source}/receive"));
            assert_eq!((reply.status, reply.header("allow")), (405, Some(allowed)), "{method}");
            let reason = text(&last_rejection(&server, source)["reason"]);
            assert!(reason.ends_with(&format!("not {method}")), "{reason}");
        }
    }
    sender.call(&format!("POST {github}/receive/hush/more")).expect(404);
    let rejection = last_rejection(&server, &github);
    assert_includes(&rejection, json!({"code": "not_found", "http_status": 404}));
    assert!(!rejection.to_string().contains("hush"));
}

#[test]
fn more_than_a_hundred_headers_get_a_431_that_is_listed() {
    let server = Server::dev();
    server.source("secret");
    // `begin` adds two of its own.
    for (count, status) in [(97, 401), (98, 431)] {
        let headers = "X-Other: 1\r\n".repeat(count) + "Connection: close";
        let reply = Upload::begin(&server, "/sources/1/receive?a=b", &headers).reply();
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
    }
    let rejections = server.await_list("/sources/1/rejections", 2);
    assert_includes(&rejections[1], json!({"code": "headers_too_large", "http_status": 431}));
}
