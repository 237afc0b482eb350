//! What a script is given, and what becomes of its result.

use aws_lc_rs::digest::{SHA256, digest};

use super::*;

#[test]
fn the_returned_payload_is_the_whole_body_and_is_what_is_signed_and_shown() {
    let (server, receiver) = transforming(
        "w.payload = {text: `${w.eventType} ${w.payload.n} ✓`}; w.method = 'PUT'; w.headers['X-New'] = 1",
    );
    let delivery = attempt(&server, r#"{"n": 7}"#);
    let seen = &receiver.seen()[0];
    assert_eq!((&*seen.method, &*seen.text()), ("PUT", r#"{"text":"invoice.paid 7 ✓"}"#));
    assert!(seen.is_signed_with("secret") && seen.header("x-new") == Some("1"));

    server.patch("/endpoints/e", json!({"transform": null})).expect(200);
    let shown = &server.await_attempts(&text(&delivery["id"]), 1)["attempts"][0]["request"];
    assert_eq!(shown["body_sha256"], hex::encode(digest(&SHA256, &seen.body)));
    assert_eq!(
        shown["headers"]["x-nextpdf-signature"].as_str(),
        seen.header("x-nextpdf-signature")
    );
}

#[test]
fn integers_keep_every_digit() {
    let (server, receiver) = transforming("w.payload.text = `id ${w.payload.id}`");
    let numbers = r#""id":7615917337495251231,"more":[-9007199254740993,9007199254740992,123456789012345678901234567890,0.5,"12345678901234567"]"#;
    let seen = deliver(&server, &receiver, &format!("{{{numbers}}}"));
    assert_eq!(seen.text(), format!(r#"{{{numbers},"text":"id 7615917337495251231"}}"#));
}

#[test]
fn a_cancelled_webhook_is_neither_sent_nor_a_dead_letter_and_frees_its_ordering_key() {
    let (server, receiver) = transforming("w.cancel = w.payload === 1");
    server.patch("/endpoints/e", json!({"ordered": true})).expect(200);
    let messages = [1, 2].map(|n| json!({"event_type": "a.b", "data": n, "ordering_key": "k"}));
    server.post("/messages/batch", json!({"messages": messages})).expect(202);
    server.await_list("/deliveries?status=succeeded", 1);
    assert_eq!(column(&server.list("/deliveries"), "status"), ["cancelled", "succeeded"]);
    assert_eq!((receiver.count(), server.list("/dead-letters").len()), (1, 0));
}

#[test]
fn a_forwarded_event_is_given_parsed() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    let transform = script("w.payload = [w.eventType, w.payload.event_id]");
    server.endpoint(&receiver.url, json!({"source_id": source, "transform": transform}));
    server.receive(source, "secret", &event("e1")).expect(201);
    assert_eq!(receiver.await_requests(1)[0].json(), json!(["order.made", "e1"]));
}

#[test]
fn a_preview_gives_what_a_delivery_sent_and_sends_nothing() {
    let statements = "w.payload = {was: w.payload}";
    let (server, receiver) = transforming(statements);
    let delivery = attempt(&server, r#"{"n": 7615917337495251231}"#);
    for sample in
        [json!({"delivery_id": delivery["id"]}), json!({"message_id": delivery["message_id"]})]
    {
        let preview = server
            .post("/transforms/test", merged(sample, &json!({"transform": script(statements)})));
        assert_eq!(preview.expect(200)["body"], receiver.seen()[0].text());
    }
    let failing = json!({"transform": script("\nw.missing.name")});
    server.post("/transforms/test", failing).expect_problem(422, "line 2");
    assert_eq!(receiver.count(), 1);
}

#[test]
fn a_dead_letter_is_replayed_through_the_mended_script() {
    let (server, receiver) = transforming("throw new Error('not yet')");
    assert_eq!(attempt(&server, "1")["status"], "dead");
    server.patch("/endpoints/e", json!({"transform": script("w.payload += 1")})).expect(200);
    server.call("POST /dead-letters/replay").expect(202);
    assert_eq!(receiver.await_requests(1)[0].text(), "2");
}

#[test]
fn svixs_route_keeps_a_script_while_it_is_turned_off() {
    let (server, receiver) = transforming("w.payload = w.env.word");
    let manager = server.new_manager();
    let path = "/api/v1/app/default/endpoint/e/transformation";
    manager.patch(path, json!({"enabled": false, "variables": {"word": "hello"}})).expect(204);
    assert_eq!(deliver(&server, &receiver, "1").json()["data"], 1);
    manager.patch(path, json!({"enabled": true})).expect(204);
    assert_eq!(deliver(&server, &receiver, "1").json(), "hello");
    assert_eq!(
        manager.patch(path, json!({"code": "{"})).expect(422)["detail"][0]["loc"][1],
        "code"
    );
}

#[test]
fn variables_reach_the_script_but_only_their_names_are_shown() {
    let (server, receiver) = transforming("w.payload = w.env");
    let set = |variables| server.patch("/endpoints/e", json!({"transform_variables": variables}));
    let shown = set(json!({"TOKEN": "first-token", "ROOM": "ops"})).expect(200);
    assert_eq!(shown["transform_variables"], json!({"TOKEN": "[hidden]", "ROOM": "[hidden]"}));
    set(json!({"NEW": "[hidden]"})).expect_problem(422, "transform_variables.NEW");
    for name in ["", " A", "A=1", "A\nB"] {
        set(json!({name: "1"})).expect_invalid("transform_variables");
    }
    set(json!({"TOKEN": "[hidden]", "NEW": "1"})).expect(200);
    assert_eq!(
        deliver(&server, &receiver, "1").json(),
        json!({"TOKEN": "first-token", "NEW": "1"})
    );

    let audit = server.get("/audit").expect(200).to_string();
    assert!(audit.contains("transform_variables") && !audit.contains("first-token"), "{audit}");

    let test = json!({
        "transform": script("w.payload = w.env"),
        "transform_variables": {"TOKEN": "[hidden]", "TRIED": "2"},
        "endpoint_id": "e",
    });
    let preview = server.post("/transforms/test", test).expect(200);
    assert_eq!(preview["payload"], json!({"TOKEN": "first-token", "TRIED": "2"}));

    let replacement = json!({"url": receiver.url, "transform": script("w.payload = w.env")});
    server.send("PUT", "/endpoints/e", replacement.to_string()).expect(200);
    assert_eq!(deliver(&server, &receiver, "1").json(), json!({}));

    set(json!({"A": "1"})).expect(200);
    let removed = server.patch("/endpoints/e", json!({"transform": null})).expect(200);
    assert_eq!(removed["transform_variables"], json!({}));

    let polled = json!({"kind": "poll", "transform_variables": {"A": "1"}});
    server.post("/endpoints", polled).expect_problem(422, "transform_variables");
}

#[test]
fn a_string_is_quoted_only_in_a_type_that_is_one_json_document() {
    let (server, receiver) =
        transforming("w.headers['Content-Type'] = w.payload; w.payload = '1\\n2'");
    for (content_type, body) in [
        ("application/x-ndjson", "1\n2"),
        ("text/plain; name=a.json", "1\n2"),
        ("Application/JSON; charset=utf-8", r#""1\n2""#),
        ("application/cloudevents+json", r#""1\n2""#),
    ] {
        assert_eq!(deliver(&server, &receiver, &json!(content_type).to_string()).text(), body);
    }
}

#[test]
fn a_forwarded_body_loses_nothing_and_goes_out_with_its_true_type() {
    const FORM: &str = "application/x-www-form-urlencoded";
    const JSON: &str = "application/json";
    const XML: &str = "text/xml; charset=iso-8859-1";
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = json!({"name": "any", "provider": "custom", "custom": {"auth": "url"}});
    let source = server.post("/sources", source).expect(201);
    server.endpoint(&receiver.url, json!({"id": "e", "source_id": source["id"]}));
    let path = text(&source["url"]).replace(&server.url, "");
    let long_form = "a=1&".repeat(1001);
    let (latin, long_form) = (&b"<a>M\xfcller</a>"[..], long_form.as_bytes());
    type Body<'a> = (&'a str, &'a [u8]);
    let cases: [(&str, Body, Body); 7] = [
        ("", (FORM, b"a=1&a=2&c=h+i"), (JSON, br#"{"a":["1","2"],"c":"h i"}"#)),
        ("", (FORM, long_form), (FORM, long_form)),
        ("", (XML, latin), (XML, latin)),
        ("", (JSON, b"{broken"), (JSON, b"{broken")),
        ("", (JSON, "\u{feff}{\"a\":1}".as_bytes()), (JSON, br#"{"a":1}"#)),
        ("w.payload += '<b/>'", (XML, b"<a/>"), (XML, b"<a/><b/>")),
        ("w.payload = {text: w.payload}", (XML, b"<a/>"), (JSON, br#"{"text":"<a/>"}"#)),
    ];
    for (index, (statements, (given_type, given), expected)) in cases.into_iter().enumerate() {
        server.patch("/endpoints/e", json!({"transform": script(statements)})).expect(200);
        server.with_header("Content-Type", given_type).send("POST", &path, given).expect(200);
        let seen = &receiver.await_requests(index + 1)[index];
        assert_eq!((seen.header("content-type").unwrap(), &seen.body[..]), expected, "{index}");
    }
}
