use super::*;

#[test]
fn the_bytes_and_event_headers_are_passed_on_with_our_signature_and_no_credential() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = new_source(&server, json!({"provider": "github", "secret": "theirs"}));
    server.endpoint(
        &receiver.url,
        json!({"source_id": 1, "secret": "ours", "headers": {"X-Own": "1"}}),
    );
    let body = b"payload=%7b%7D+\xff\0\r\n";
    let passed_on = [
        ("Content-Type", "application/x-www-form-urlencoded"),
        ("X-GitHub-Event", "push"),
        ("X-GitHub-Delivery", "one"),
    ];
    let signature = format!("sha256={}", hmac_hex("theirs", body));
    let withheld = [
        ("X-Hub-Signature-256", &*signature),
        ("Authorization", "Bearer hush"),
        ("Cookie", "hush"),
    ];
    post_to(&server, &source, &[passed_on, withheld].concat(), body).expect(200);

    let seen = &receiver.await_requests(1)[0];
    assert!(seen.body == body && seen.is_signed_with("ours"));
    for (name, value) in
        [passed_on.as_slice(), &[("X-Own", "1"), ("X-NextPDF-Event", "push")]].concat()
    {
        assert_eq!(seen.header(name), Some(value));
    }
    assert!(withheld.iter().all(|(name, _)| seen.header(name).is_none()));
    assert_eq!(server.get("/events/1/body").body, body);
    server.await_status(seen.delivery_id(), "succeeded");
    let event = server.get("/events/1").expect(200);
    assert_includes(&event["deliveries"][0], json!({"id": seen.delivery_id(), "message_id": null}));
    assert!(!event.to_string().contains("hush") && !event.to_string().contains(&signature));
}

#[test]
fn a_forwarding_endpoint_gets_only_its_sources_matching_events() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let (source, other) = (server.source("secret"), server.source("secret"));
    for fields in [
        json!({"id": "plain"}),
        json!({"id": "all", "source_id": source}),
        json!({"id": "orders", "source_id": source, "events": ["order.*"]}),
        json!({"id": "users", "source_id": source, "events": ["user.*"]}),
        json!({"id": "second", "source_id": source, "filter": {"event_id": "2"}}),
        json!({"id": "other", "source_id": other}),
    ] {
        server.endpoint(&receiver.url, fields);
    }
    server.publish_one();
    for id in ["1", "2"] {
        server.receive(source, "secret", &event(id)).expect(201);
    }
    let chosen = column(&server.list("/deliveries"), "endpoint_id");
    assert_eq!(chosen, ["plain", "all", "orders", "all", "orders", "second"]);
    assert_eq!(server.get("/endpoints/all").expect(200)["retry"], "patient");
    server.patch("/endpoints/all", json!({"source_id": other})).expect_invalid("source_id");
}

#[test]
fn every_status_but_2xx_and_410_is_retried_and_a_dead_letter_is_replayed() {
    let server = Server::dev();
    let receiver = Receiver::scripted(|seen| Answer::Status([400, 404, 401, 410][seen.index]));
    let source = server.source("secret");
    server.endpoint(
        &receiver.url,
        json!({"id": "hook", "source_id": source, "retry": retry(9, 0.01)}),
    );
    server.receive(source, "secret", &event("1")).expect(201);
    let letter = &server.await_list("/dead-letters", 1)[0];
    assert_includes(letter, json!({"attempts": 4, "last_http_status": 410, "payload": event("1")}));

    receiver.answer(200);
    server.patch("/endpoints/hook", json!({"active": true})).expect(200);
    server.call("POST /dead-letters/replay").expect(202);
    server.await_status(&text(&letter["delivery_id"]), "succeeded");
    assert!(receiver.seen().iter().all(|seen| seen.text() == event("1")));
}

#[test]
fn an_earlier_event_is_backfilled_and_a_replay_is_a_new_delivery() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    server.receive(source, "secret", &event("1")).expect(201);
    server.receive(server.source("other"), "other", &event("2")).expect(201);
    server.publish("order.made", json!({}));
    assert_eq!(server.call("POST /events/1/replay").expect(202)["deliveries"], json!([]));

    server.endpoint(&receiver.url, json!({"id": "hook", "source_id": source}));
    let backfill = server.post("/endpoints/hook/backfill", json!({"since": "2020-01-01"}));
    assert_eq!(backfill.expect(202)["count"], 1);
    receiver.await_requests(1);
    let replay = server.call("POST /events/1/replay").expect(202);
    let seen = receiver.await_requests(2);
    assert_eq!(replay["deliveries"], json!([{"id": seen[1].delivery_id(), "endpoint_id": "hook"}]));
    assert!(seen[0].delivery_id() != seen[1].delivery_id() && seen[1].text() == event("1"));
}

#[test]
fn one_hookgate_receives_from_another_in_both_formats_and_drops_a_resend() {
    let (sender, receiver) = (Server::dev(), Server::dev());
    let upstream = sender.source("secret");
    for format in ["nextpdf", "standard"] {
        let source = new_source(&receiver, json!({"provider": format}));
        let url = format!("{}{source}/receive", receiver.url);
        let endpoint = json!({"url": url, "format": format, "events": [format]});
        let secret = sender.post("/endpoints", endpoint).expect(201)["secret"].take();
        receiver.patch(&source, json!({"secret": secret})).expect(200);
        let forwarding = json!({"format": format, "secret": secret, "source_id": upstream, "filter": {"event_id": format}});
        sender.endpoint(&url, forwarding);

        let delivery = text(&sender.publish(format, json!("é"))["deliveries"][0]["id"]);
        let sent = sender.await_status(&delivery, "succeeded")["request"]["body"].take();
        sender.call(&format!("POST /deliveries/{delivery}/resend")).expect(202);
        assert_eq!(sender.await_status(&delivery, "succeeded")["attempt_count"], 2);
        sender.receive(upstream, "secret", &event(format)).expect(201);

        let events = receiver.await_list(&format!("{source}/events"), 2);
        assert_includes(
            &events[0],
            json!({"event_id": delivery, "event_type": format, "payload": sent}),
        );
        assert_eq!(events[1]["payload"], event(format));
    }
}

#[test]
fn an_exported_dead_letter_has_the_exact_bytes_of_a_body_that_is_not_text() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let source = new_source(&server, json!({"provider": "github", "secret": "theirs"}));
    server.endpoint(&receiver.url, json!({"source_id": 1, "retry": retry(1, 0.0)}));
    let bodies: [&[u8]; 2] = [b"payload=\xff\0\r\n", b"payload=text\r\n"];
    for (number, body) in bodies.into_iter().enumerate() {
        let (id, signature) = (number.to_string(), format!("sha256={}", hmac_hex("theirs", body)));
        let headers = [
            ("X-GitHub-Event", "push"),
            ("X-GitHub-Delivery", &id),
            ("X-Hub-Signature-256", &signature),
        ];
        post_to(&server, &source, &headers, body).expect(200);
        server.await_list("/dead-letters", number + 1);
    }
    let export = server.get("/dead-letters/export").text();
    let letters =
        Vec::from_iter(export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(BASE64_STANDARD.decode(text(&letters[0]["payload_base64"])).unwrap(), bodies[0]);
    assert_eq!(text(&letters[1]["payload"]).as_bytes(), bodies[1]);
    assert_eq!(letters[1].get("payload_base64"), None);
}
