//! NUL, line breaks, emoji and quotes, wherever text can go.

use super::*;

#[test]
fn odd_text_in_a_field_comes_back_whole_or_is_refused_by_name() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    for (path, base, fields) in [
        ("/messages", message(), &["event_type", "job_id", "ordering_key"][..]),
        ("/endpoints", json!({"url": receiver.url}), &["id", "description"]),
        ("/sources", json!({"secret": "secret"}), &["name"]),
        ("/tenants", json!({}), &["id"]),
    ] {
        for (field, odd) in fields.iter().flat_map(|field| ODD.map(|odd| (*field, odd))) {
            let reply = server.post(path, merged(base.clone(), &json!({field: odd})));
            if reply.status >= 300 {
                reply.expect_invalid(field);
                continue;
            }
            let path = format!("{path}/{}", encoded(&text(&reply.json["id"])));
            assert_eq!(server.get(&path).expect(200)[field], odd);
        }
    }
}

#[test]
fn odd_text_in_a_path_filter_or_tenant_id_finds_nothing() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({}));
    server.publish_one();
    let shared = server.new_key(json!({"scope": "manage", "all_tenants": true}));
    for odd in ODD {
        let in_url = encoded(odd);
        for list in ["endpoints", "messages", "tenants", "event-types"] {
            server.get(&format!("/{list}/{in_url}")).expect(404);
            server.delete(&format!("/{list}/{in_url}")).expect(404);
        }
        for filter in [
            "/messages?event_type",
            "/messages?job_id",
            "/deliveries?endpoint_id",
            "/deliveries?message_id",
            "/deliveries?event_type",
            "/dead-letters?endpoint_id",
            "/messages?channel",
            "/tenants?q",
            "/endpoints?q",
            "/sources?q",
            "/events?event_id",
            "/events?event_type",
        ] {
            assert!(server.list(&format!("{filter}={in_url}")).is_empty(), "{filter}");
        }
        server.post("/dead-letters/replay", json!({"endpoint_id": odd})).expect(202);
        for (path, body) in [
            ("/messages", message()),
            ("/endpoints", json!({"url": receiver.url})),
            ("/sources", json!({"name": "shop", "secret": "secret"})),
            ("/portal-links", json!({})),
        ] {
            shared.post(path, merged(body, &json!({"tenant_id": odd}))).expect(404);
        }
    }
}

#[test]
fn odd_text_in_an_inbound_id_or_type_is_kept_whole_and_makes_no_second_header() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({"source_id": source}));
    for odd in ODD {
        let fields = json!({"event_id": odd, "event_type": odd});
        let reply = server.receive(source, "secret", &fields.to_string());
        if odd.contains('\0') {
            reply.expect_problem(422, "event_id");
            continue;
        }
        reply.expect(201);
        assert_includes(&server.list(&format!("/events?event_id={}", encoded(odd)))[0], fields);
    }
    assert!(receiver.await_requests(4).iter().all(|seen| seen.header("x-second").is_none()));
}
