//! What would hold up other tenants, or quietly do something else than was meant.

use super::*;

#[test]
fn each_list_and_object_of_an_endpoint_has_a_limit_that_can_be_set() {
    for (flags, limit) in [(&[][..], 16_384), (&["--max-endpoint-field-size", "100"], 100)] {
        let (server, receiver) = (Server::dev_with(flags), Receiver::answering(200));
        let portal = server.new_tenant("acme").new_portal_link();
        portal.endpoint(&receiver.url, json!({"id": "hook"}));
        let object_of = |bytes: usize| json!({"a": "x".repeat(bytes - r#"{"a":""}"#.len())});
        let largest = json!({"filter": object_of(limit), "headers": object_of(limit)});
        portal.patch("/endpoints/hook", largest).expect(200);

        for (field, value) in [
            ("filter", object_of(limit + 1)),
            ("headers", object_of(limit + 1)),
            ("headers", json!({"a": "[hidden]", "b": "more"})),
            ("events", json!(vec!["a"; limit / 4])),
            ("retry_statuses", json!(vec![404; limit / 4])),
        ] {
            let refusal = portal.patch("/endpoints/hook", json!({field: value}));
            let problem = refusal.expect_problem(422, &format!("limit of {limit}"));
            assert_includes(&problem, json!({"field": field, "code": "limit_exceeded"}));
        }
        let new = json!({"url": receiver.url, "filter": {"a": {"$in": vec![0; limit]}}});
        portal.post("/endpoints", new).expect_invalid("filter");
    }
}

#[test]
fn a_request_makes_no_more_deliveries_than_the_limit_by_the_endpoints_as_they_are_now() {
    let (server, receiver) = (Server::dev_with(&["--max-fan-out", "6"]), Receiver::answering(200));
    let endpoints = [(); 3].map(|()| server.endpoint(&receiver.url, json!({})));
    publish_many(&server, 2, json!({}));
    let three = json!({"messages": vec![json!({"event_type": "a", "data": {}}); 3]});
    let refusal = server.post("/messages/batch", three.clone());
    assert_eq!(refusal.expect_problem(422, "limit of 6 (--max-fan-out)")["code"], "limit_exceeded");
    assert_eq!(server.list("/messages").len(), 2);

    server.delete(&format!("/endpoints/{}", endpoints[0])).expect(204);
    server.post("/messages/batch", three).expect(202);
    assert_eq!(server.list("/deliveries").len(), 12);
}

#[test]
fn a_year_has_four_digits() {
    let server = Server::dev();
    let schedule =
        |at| server.post("/messages", json!({"event_type": "a", "data": {}, "deliver_at": at}));
    for short in ["27-12-26", "027-12-26", "7-1-2", "27-12-26T00:00:00Z"] {
        assert_eq!(schedule(short).expect_problem(422, "four-digit year")["field"], "deliver_at");
        server.get(&format!("/messages?since={short}")).expect_invalid("since");
    }
    schedule("2027-12-26").expect(202);
}

#[test]
fn a_change_cannot_reset_a_field_that_has_no_default() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    let fields = json!({"id": "hook", "source_id": source, "secret": null, "active": null});
    server.endpoint(&receiver.url, fields);
    for field in ["url", "secret", "active", "source_id"] {
        server.patch("/endpoints/hook", json!({field: null})).expect_invalid(field);
    }
    assert_eq!(server.get("/endpoints/hook").expect(200)["active"], true);
    for field in ["name", "secret", "active", "provider"] {
        server.patch(&format!("/sources/{source}"), json!({field: null})).expect_invalid(field);
    }
}

#[test]
fn a_secret_with_a_control_character_is_refused_wherever_it_is_set() {
    let (server, receiver) = sending_to(200, json!({"secret": "as it is "}));
    for secret in ["hush\r\n", "hush\n", "\thush", "hu\0sh"] {
        for refusal in [
            server.post("/endpoints", json!({"url": receiver.url, "secret": secret})),
            server.patch("/endpoints/hook", json!({"secret": secret})),
            server.post("/endpoints/hook/rotate-secret", json!({"secret": secret})),
        ] {
            assert_eq!(refusal.expect_problem(422, "control character")["field"], "secret");
        }
    }
    assert!(deliver(&server, &receiver, json!({})).is_signed_with("as it is "));
}

#[test]
fn a_setting_that_could_never_take_effect_is_refused() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let with_user = receiver.url.replace("//", "//ann:pass@");
    for (caller, field, fields) in [
        (&acme, "events[0]", json!({"events": ["hookgate.delivery.dead"]})),
        (&acme, "events[1]", json!({"events": ["a.b", "hookgate.*"]})),
        (&*server, "events[0]", json!({"events": ["hookgate.delivery.died"]})),
        (&*server, "events[0]", json!({"events": ["Hookgate.delivery.dead"]})),
        (&*server, "forward_query", json!({"forward_query": true})),
        (&*server, "filter.a.$in", json!({"filter": {"a": {"$in": []}}})),
        (&*server, "url", json!({"url": with_user, "headers": {"authorization": "Bearer x"}})),
    ] {
        let new = merged(json!({"url": receiver.url}), &fields);
        caller.post("/endpoints", new).expect_invalid(field);
        let id = caller.endpoint(&receiver.url, json!({}));
        caller.patch(&format!("/endpoints/{id}"), fields).expect_invalid(field);
    }
    server.endpoint(&receiver.url, json!({"events": ["hookgate.endpoint.*"]}));
}
