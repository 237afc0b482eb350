use super::*;

#[test]
fn a_problem_has_a_code_and_the_request_id_of_its_header_and_log_line() {
    let server = Server::dev_with(&["--log-level", "debug"]);
    for (request, status, code) in [
        ("GET /nowhere", 404, "not_found"),
        ("GET /events/one", 404, "not_found"),
        ("GET /events/99999999999999999999", 404, "not_found"),
        ("GET /endpoints/%FF", 404, "not_found"),
        ("PUT /messages", 405, "method_not_allowed"),
        ("PUT /portal/api/endpoints", 405, "method_not_allowed"),
        ("POST /messages", 422, "invalid_field"),
    ] {
        let reply = server.call(request);
        let id = reply.header("x-request-id").unwrap().to_owned();
        let problem = reply.expect_problem(status, "");
        let fields =
            json!({"type": "about:blank", "status": status, "code": code, "request_id": id});
        assert_includes(&problem, fields);
        assert!(problem["title"].is_string());
        wait_until("it is logged", || server.log().contains(&id));
    }
    let id = || server.get("/healthz").header("x-request-id").unwrap().to_owned();
    assert_ne!(id(), id());
}

#[test]
fn a_body_is_read_as_json_whatever_its_content_type() {
    let server = Server::dev();
    for content_type in ["application/x-www-form-urlencoded", "text/plain", "application/json"] {
        let body = format!(" \r\n{}\r\n", message());
        server
            .with_header("Content-Type", content_type)
            .send("POST", "/messages", body)
            .expect(202);
    }
    let not_utf8 = b"{\"event_type\": \"a\", \"data\": \"\xff\"}";
    let bodies: [&[u8]; 5] = [b"{", b"[]", b"a=1", not_utf8, b"{\"data\": NaN}"];
    for body in bodies {
        assert_eq!(
            server.send("POST", "/messages", body).expect_invalid("body")["code"],
            "invalid_json"
        );
    }
    let twice = r#"{"event_type": "a", "data": 1, "data": 2}"#;
    server.send("POST", "/messages", twice).expect_invalid("data");
    assert_eq!(server.list("/messages").len(), 3);
}

#[test]
fn an_unknown_field_is_named_on_every_route_with_a_body() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "1"}));
    let description = server.get("/openapi.json").expect(200);
    let (worker, mut tried) = (server.poll_endpoint(json!({})), 0);
    for (path, item) in description["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            if operation["requestBody"].is_object() && !path.contains("/receive") {
                let (method, path) = (method.to_uppercase(), path.replace("{id}", "1"));
                let caller = if path == "/poll" { &worker } else { &*server };
                caller
                    .send(&method, &path.replace("{name}", "a.b"), r#"{"colour": 1}"#)
                    .expect_invalid("colour");
                tried += 1;
            }
        }
    }
    assert!(tried >= 15);
}

#[test]
fn a_parameter_that_a_route_does_not_take_is_named_and_nothing_is_done() {
    let server = Server::dev();
    let path = format!("/messages/{}", text(&server.publish("a", json!(1))["id"]));
    server.delete(&format!("{path}?dry_run=true")).expect_invalid("dry_run");
    server.post("/messages?tenant_id=acme", message()).expect_invalid("tenant_id");
    server.call("POST /dead-letters/replay?endpoint_id=one").expect_invalid("endpoint_id");
    server.get(&format!("{path}?limit=1")).expect_invalid("limit");
    assert_eq!(server.list("/messages").len(), 1);
}

#[test]
fn a_bad_endpoint_setting_is_named_when_it_is_saved() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "good"}));
    let before = server.list("/endpoints");
    server.call("POST /endpoints").expect_invalid("url");
    for (field, fields) in [
        ("url", json!({"url": "no url"})),
        ("url", json!({"url": receiver.url.replace("http", "ftp")})),
        ("id", json!({"id": ".."})),
        ("secret", json!({"secret": ""})),
        ("secret", json!({"format": "standard", "secret": "not base64"})),
        ("format", json!({"format": "xml"})),
        ("events", json!({"events": "invoice.paid"})),
        ("events[1]", json!({"events": ["a", "*.paid"]})),
        ("events[0]", json!({"events": ["invoice*"]})),
        ("retry", json!({"retry": "eager"})),
        ("retry", json!({"retry": retry(0, 1.0)})),
        ("retry", json!({"retry": retry(1, 1e300)})),
        ("retry.base_delay_seconds", json!({"retry": {"max_attempts": 3}})),
        ("retry_statuses[1]", json!({"retry_statuses": [404, 500]})),
        ("retry_statuses[0]", json!({"retry_statuses": [410]})),
        ("timeout_seconds", json!({"timeout_seconds": 0})),
        ("max_concurrency", json!({"max_concurrency": 0})),
        ("max_concurrency", json!({"max_concurrency": -1})),
        ("rate_limit", json!({"rate_limit": 0})),
        ("ordered", json!({"ordered": "yes"})),
        ("filter", json!({"filter": []})),
        ("filter.amount.$over", json!({"filter": {"amount": {"$over": 1}}})),
        ("filter.amount.$in", json!({"filter": {"amount": {"$in": 1}}})),
        ("headers.Host", json!({"headers": {"Host": "other"}})),
        ("headers.content-length", json!({"headers": {"content-length": "1"}})),
        ("headers.X-NextPDF-Signature", json!({"headers": {"X-NextPDF-Signature": "x"}})),
        ("headers.X-A", json!({"headers": {"X-A": "one\r\nX-B: two"}})),
        ("headers.X A", json!({"headers": {"X A": "one"}})),
        ("headers.x-a", json!({"headers": {"X-A": "one", "x-a": "two"}})),
    ] {
        let new = merged(json!({"url": receiver.url}), &fields);
        server.post("/endpoints", new).expect_invalid(field);
        server.patch("/endpoints/good", fields).expect_invalid(field);
    }
    assert_eq!(server.list("/endpoints"), before);
}

#[test]
fn a_bad_field_of_any_other_object_is_named_and_nothing_is_stored() {
    let server = Server::dev();
    let with = |fields: Value| merged(message(), &fields);
    let source = |fields: Value| merged(json!({"name": "shop", "secret": "secret"}), &fields);
    for (path, field, body) in [
        ("/messages", "event_type", json!({"data": 1})),
        ("/messages", "data", json!({"event_type": "a"})),
        ("/messages", "event_type", with(json!({"event_type": "a..b"}))),
        ("/messages", "event_type", with(json!({"event_type": "hookgate.delivery.dead"}))),
        ("/messages", "event_type", with(json!({"event_type": " Hookgate.other"}))),
        ("/messages", "job_id", with(json!({"job_id": " "}))),
        ("/messages", "timestamp", with(json!({"timestamp": "2026-01-02T03:04:05"}))),
        ("/messages", "deliver_at", with(json!({"deliver_at": 1767323045}))),
        (
            "/messages/batch",
            "messages[1].data",
            json!({"messages": [message(), {"event_type": "a"}]}),
        ),
        ("/messages/batch", "messages[0].x", json!({"messages": [with(json!({"x": 1}))]})),
        ("/sources", "name", json!({"secret": "secret"})),
        ("/sources", "name", source(json!({"name": " "}))),
        ("/sources", "secret", json!({"name": "shop"})),
        ("/sources", "secret", source(json!({"secret": ""}))),
        ("/sources", "secret", source(json!({"secret": " ", "provider": "stripe"}))),
        ("/sources", "provider", source(json!({"provider": "pigeon"}))),
        ("/sources", "custom", source(json!({"provider": "custom"}))),
        ("/sources", "custom.header", source(json!({"provider": "custom", "custom": {}}))),
        ("/sources", "tolerance_seconds", source(json!({"tolerance_seconds": 60}))),
        ("/sources", "verify_token", source(json!({"verify_token": "token"}))),
        ("/keys", "scope", json!({})),
        ("/tenants", "id", json!({"name": "Acme"})),
        ("/tenants", "id", json!({"id": "*"})),
        ("/tenants", "egress_allow[0]", json!({"id": "acme", "egress_allow": ["office"]})),
    ] {
        server.post(path, body).expect_invalid(field);
    }
    let counts = ["/messages", "/sources", "/keys", "/tenants"].map(|list| server.list(list).len());
    assert_eq!(counts, [0, 0, 0, 1]);
}
