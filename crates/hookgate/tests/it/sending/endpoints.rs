//! An endpoint's fields, and which messages it gets.

use super::*;

#[test]
fn each_field_has_its_default_can_be_set_and_is_reset_by_null() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let defaults = json!({
        "description": null, "events": [], "format": "nextpdf", "retry": "default",
        "retry_statuses": [], "timeout_seconds": 15, "max_concurrency": 64, "rate_limit": null,
        "ordered": false, "paused": false, "headers": {}, "filter": null,
    });
    let made = server.post("/endpoints", json!({"url": receiver.url})).expect(201);
    assert_includes(&made, defaults.clone());
    assert_includes(&made, json!({"tenant_id": "default", "active": true, "source_id": null}));

    let path = format!("/endpoints/{}", text(&made["id"]));
    let chosen = json!({
        "description": "Billing", "events": ["invoice.*"], "format": "standard",
        "retry": retry(3, 0.5), "retry_statuses": [404], "timeout_seconds": 2.5,
        "max_concurrency": 2, "rate_limit": 10, "ordered": true, "paused": true,
        "headers": {"X-Key": "one"}, "filter": {"a": 1},
    });
    server.patch(&path, chosen.clone()).expect(200);
    let shown = merged(chosen, &json!({"headers": {"X-Key": "[hidden]"}}));
    assert_includes(&server.patch(&path, json!({})).expect(200), shown);
    let nulls = defaults.as_object().unwrap().keys().map(|name| (name, Value::Null));
    server.patch(&path, nulls.collect()).expect(200);
    assert_includes(&server.get(&path).expect(200), defaults);
}

#[test]
fn the_operator_sets_the_defaults_of_new_endpoints_only() {
    let (server, receiver) = sending_to(200, json!({}));
    let flags = ["--dev", "--default-retry", "Aggressive", "--default-format", "standard"];
    let server = server.kill().start(&flags);
    server.endpoint(&receiver.url, json!({}));
    let endpoints = server.list("/endpoints");
    assert_eq!(column(&endpoints, "retry"), ["default", "aggressive"]);
    assert_eq!(column(&endpoints, "format"), ["nextpdf", "standard"]);
}

#[test]
fn an_id_is_unique_in_its_tenant_and_delete_only_deactivates() {
    let (server, receiver) = sending_to(200, json!({"paused": true}));
    let pending = server.publish_one();
    server.new_tenant("acme").endpoint(&receiver.url, json!({"id": "hook"}));
    (0..2).for_each(|_| drop(server.delete("/endpoints/hook").expect(204)));
    server.post("/endpoints", json!({"id": "hook", "url": receiver.url})).expect_problem(409, "id");
    assert_eq!(server.get("/endpoints/hook").expect(200)["active"], false);
    server.await_status(&pending, "cancelled");
    assert_eq!(server.publish("a", json!(1))["deliveries"], json!([]));

    server.patch("/endpoints/hook", json!({"active": true, "paused": false})).expect(200);
    deliver(&server, &receiver, json!({}));
    receiver.stays_at(1);
}

#[test]
fn names_patterns_and_filters_choose_who_gets_a_message() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    for fields in [
        json!({"id": "all"}),
        json!({"id": "named", "events": [" invoice.paid ", "invoice.paid", "user"]}),
        json!({"id": "below", "events": ["invoice.*"]}),
        json!({"id": "large", "filter": {"currency": "eur", "amount": {"$gte": 100}}}),
        json!({"id": "team", "events": ["user"], "filter": {"to": {"plan": {"$in": ["team"]}}}}),
    ] {
        server.endpoint(&receiver.url, fields);
    }
    for (event_type, data, expected) in [
        ("invoice.paid", json!({"currency": "eur", "amount": 100}), "all named below large"),
        ("invoice.line.added", json!({"currency": "eur", "amount": 99.5}), "all below"),
        ("invoice", json!({"to": {"plan": "team"}}), "all"),
        ("Invoice.paid", json!(null), "all"),
        ("user", json!({"to": {"plan": "team"}}), "all named team"),
        ("user", json!(["to"]), "all named"),
    ] {
        let accepted = server.publish(event_type, data);
        let chosen = column(accepted["deliveries"].as_array().unwrap(), "endpoint_id");
        assert_eq!(chosen.join(" "), expected, "{event_type}");
    }
    receiver.await_requests(13);
}

#[test]
fn headers_and_credentials_are_sent_and_stay_with_their_origin() {
    let (server, first, second) =
        (Server::dev(), Receiver::answering(200), Receiver::answering(200));
    let headers = json!({"X-Key": "one", "user-agent": "mine"});
    let url = format!("http://ann:p%40ss@{}/a?next=%2Fb+c", first.address);
    server.endpoint(&url, json!({"id": "hook", "headers": headers}));
    let sent = |receiver: &Receiver, change: Value| {
        server.patch("/endpoints/hook", change).expect(200);
        let seen = deliver(&server, receiver, json!({}));
        ["authorization", "x-key"].map(|name| seen.header(name).unwrap_or("none").to_owned())
    };
    let both = ["Basic YW5uOnBAc3M=", "one"];
    assert_eq!(sent(&first, json!({})), both);
    let seen = &first.seen()[0];
    let agents: Vec<_> =
        seen.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("user-agent")).collect();
    assert_eq!(agents, [&("user-agent".into(), "mine".into())]);
    assert_eq!(seen.target, "/a?next=%2Fb+c");

    assert_eq!(sent(&first, json!({"url": first.url, "headers": {"x-key": "[hidden]"}})), both);
    let smuggled = json!({"url": second.url, "headers": {"x-key": "[hidden]"}});
    server.patch("/endpoints/hook", smuggled).expect_invalid("headers.x-key");
    assert_eq!(sent(&second, json!({"url": second.url})), ["none", "none"]);
    assert_eq!(sent(&first, json!({"url": url, "headers": headers})), both);
}

#[test]
fn a_test_sends_a_signed_sample_now_and_stores_nothing() {
    let (server, receiver) = sending_to(500, json!({"secret": "secret", "paused": true}));
    assert_eq!(server.call("POST /endpoints/hook/test").expect(200)["http_status"], 500);
    receiver.answer(204);
    let sample = json!({"event_type": "invoice.paid", "data": [1]});
    let attempt = server.post("/endpoints/hook/test", sample.clone()).expect(200);
    assert_includes(&attempt, json!({"http_status": 204, "error": null}));
    let seen = receiver.seen();
    assert_includes(&seen[1].json(), sample);
    assert!(seen.len() == 2 && seen[0].is_signed_with("secret"));
    assert_ne!(seen[0].delivery_id(), seen[1].delivery_id());
    assert!(server.list("/messages").is_empty() && server.list("/deliveries").is_empty());
}

#[test]
fn forward_query_adds_the_query_as_it_arrived_to_the_endpoints_own() {
    let (server, source) = (Server::dev(), 1);
    server.source("secret");
    let receiver =
        Receiver::scripted(|seen| Answer::Full(200, String::new(), seen.target.clone().into()));
    for (path, forward_query) in [("with?a=1", true), ("without?a=1", false)] {
        let url = format!("http://{}/{path}", receiver.address);
        server.endpoint(&url, json!({"source_id": source, "forward_query": forward_query}));
    }
    let (body, query) = (event("1"), "project=lan%20tern&token=hush-Token1");
    let signature = format!("sha256={}", hmac_hex("secret", body.as_bytes()));
    let sender = server.with_key("").with_header("X-Webhook-Signature", &signature);
    sender.send("POST", &format!("/sources/{source}/receive?{query}"), body).expect(201);

    let mut targets =
        Vec::from_iter(receiver.await_requests(2).into_iter().map(|seen| seen.target));
    targets.sort();
    assert_eq!(targets, [format!("/with?a=1&{query}"), "/without?a=1".into()]);
    for delivery in column(&server.list("/deliveries"), "id") {
        assert!(!server.await_status(&delivery, "succeeded").to_string().contains("hush-"));
    }
}
