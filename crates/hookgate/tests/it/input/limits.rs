//! Sizes and counts: what is at a limit passes, and a refusal names the limit.

use super::*;

#[test]
fn sizes_and_counts_have_their_defaults_and_their_settings() {
    let receiver = Receiver::answering(200);
    let lowered = "--max-batch 3 --max-name-size 20 --max-url-size 60";
    for (flags, [batch, name, url]) in [("", [1000, 255, 4096]), (lowered, [3, 20, 60])] {
        let server = Server::dev_with(&flags.split_whitespace().collect::<Vec<_>>());
        let check = |path: &str, field: &str, limit: usize, body: &dyn Fn(usize) -> Value| {
            assert!(server.post(path, body(limit)).status < 300, "{field}");
            let problem = server.post(path, body(limit + 1)).expect_invalid(field);
            assert_eq!(problem["code"], "limit_exceeded");
            assert!(text(&problem["detail"]).contains(&format!("limit of {limit}")), "{problem}");
        };
        check("/messages/batch", "messages", batch, &|n| json!({"messages": vec![message(); n]}));
        for (path, base, field) in [
            ("/messages", message(), "event_type"),
            ("/messages", message(), "job_id"),
            ("/messages", message(), "ordering_key"),
            ("/messages", message(), "idempotency_key"),
            ("/endpoints", json!({"url": receiver.url}), "id"),
            ("/sources", json!({"secret": "secret"}), "name"),
            ("/tenants", json!({}), "id"),
        ] {
            check(path, field, name, &|n| merged(base.clone(), &json!({field: "x".repeat(n)})));
        }
        check("/endpoints", "url", url, &|n| json!({"url": format!("{:x<n$}", receiver.url)}));
    }
}

#[test]
fn a_tenant_has_a_limit_on_active_endpoints_even_when_they_are_made_at_once() {
    let (server, receiver) =
        (Server::dev_with(&["--max-endpoints", "2"]), Receiver::answering(200));
    let create = || server.post("/endpoints", json!({"url": receiver.url}));
    assert_eq!(at_once(8, create).iter().filter(|reply| reply.status == 201).count(), 2);
    create().expect_problem(422, "limit of 2");
    server.new_tenant("acme").endpoint(&receiver.url, json!({}));

    let first = format!("/endpoints/{}", text(&server.list("/endpoints")[0]["id"]));
    server.delete(&first).expect(204);
    create().expect(201);
    server.patch(&first, json!({"active": true})).expect_problem(422, "limit of 2");
}

#[test]
fn inactive_endpoints_count_toward_the_limit_on_a_tenants_endpoints_in_all() {
    let (server, receiver) =
        (Server::dev_with(&["--max-stored-endpoints", "3"]), Receiver::answering(200));
    let create = || server.post("/endpoints", json!({"url": receiver.url, "active": false}));
    assert_eq!(at_once(8, create).iter().filter(|reply| reply.status == 201).count(), 3);
    assert_eq!(create().expect_problem(422, "limit of 3")["code"], "limit_exceeded");
    server.new_tenant("acme").endpoint(&receiver.url, json!({}));

    let first = format!("/endpoints/{}", text(&server.list("/endpoints")[0]["id"]));
    server.patch(&first, json!({"active": true})).expect(200);
}

#[test]
fn only_the_start_of_a_long_reply_is_kept_and_its_status_counts() {
    let receiver = Receiver::scripted(|_| Answer::Full(200, String::new(), vec![b'x'; 1 << 20]));
    for (flags, kept) in [(&[][..], 4096), (&["--reply-kept", "10"], 10)] {
        let server = Server::dev_with(flags);
        server.endpoint(&receiver.url, json!({}));
        let delivery = server.await_status(&server.publish_one(), "succeeded");
        assert_eq!(
            column(delivery["attempts"].as_array().unwrap(), "response"),
            ["x".repeat(kept)]
        );
    }
}

fn nested(depth: usize) -> String {
    format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth))
}

#[test]
fn data_of_any_depth_is_delivered_listed_and_exported() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    server.endpoint(&receiver.url, json!({"filter": {"a": {"$ne": 1}}}));
    let data = nested(20_000);
    let message = format!(r#"{{"event_type": "a", "data": {data}, "idempotency_key": "k"}}"#);
    let accepted = server.send("POST", "/messages", &message).expect(202);
    server.send("POST", "/messages/batch", format!(r#"{{"messages": [{message}]}}"#)).expect(202);
    server.await_status(&text(&accepted["deliveries"][0]["id"]), "dead");
    assert!(receiver.seen()[0].text().contains(&data));
    for path in ["/messages", "/dead-letters", "/dead-letters/export"] {
        assert!(server.get(path).text().contains(&data), "{path}");
    }
}

#[test]
fn a_generic_body_has_a_limit_on_nesting_that_can_be_raised() {
    for (flags, limit) in [(&[][..], 128), (&["--max-inbound-nesting", "20000"], 20_000)] {
        let server = Server::dev_with(flags);
        let source = server.source("secret");
        let inbound = |depth: usize| {
            let body =
                format!(r#"{{"event_id": 1, "event_type": "a", "a": {}}}"#, nested(depth - 1));
            server.receive(source, "secret", &body)
        };
        inbound(limit).expect(201);
        inbound(limit + 1).expect_problem(422, &format!("limit of {limit}"));
    }
}

#[test]
fn the_deepest_filter_works_and_a_deeper_one_is_refused() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let filtered = |depth: usize| {
        let body = format!(r#"{{"url": "{}", "filter": {}}}"#, receiver.url, nested(depth));
        server.send("POST", "/endpoints", body)
    };
    filtered(126).expect(201);
    for depth in [127, 20_000] {
        assert_eq!(filtered(depth).expect_problem(422, "limit of 128")["field"], "filter");
    }
    let message = format!(r#"{{"event_type": "a", "data": {}}}"#, nested(126));
    let accepted = server.send("POST", "/messages", message).expect(202);
    server.await_status(&text(&accepted["deliveries"][0]["id"]), "succeeded");
}

#[test]
fn the_largest_message_and_the_largest_event_arrive_whole() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({"timeout_seconds": 300}));
    server.endpoint(&receiver.url, json!({"timeout_seconds": 300, "source_id": source}));
    let filled =
        |start: &str, size: usize| format!("{start}{}\"}}", "x".repeat(size - start.len() - 2));

    let message = filled(r#"{"event_type":"a","data":""#, 5 << 20);
    server.send("POST", "/messages", &message).expect(202);
    assert!(receiver.await_requests(1)[0].text().contains(&message[1..message.len() - 1]));
    let event = filled(r#"{"event_id":1,"event_type":"a","data":""#, 25 << 20);
    server.receive(source, "secret", &event).expect(201);
    assert!(receiver.await_requests(2)[1].body == event.as_bytes());
    assert!(server.get("/events/1/body").body == event.as_bytes());
}

#[test]
fn an_endpoint_has_at_most_eight_live_secrets() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "hook"}));
    let rotate = || server.call("POST /endpoints/hook/rotate-secret");
    (1..8).for_each(|_| drop(rotate().expect(200)));
    rotate().expect_problem(409, "8 secrets");
}
