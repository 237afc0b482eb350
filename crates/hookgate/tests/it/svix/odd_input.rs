//! Whatever is sent, the answer is no 500, and an error is JSON that the SDKs can parse.

use super::*;

#[track_caller]
fn assert_in_order(reply: Reply, request: &str) {
    let is_right = match reply.status {
        200..300 => true,
        422 => ["loc", "msg", "type"].iter().all(|it| !reply.json["detail"][0][it].is_null()),
        400..500 => reply.json["code"].is_string() && reply.json["detail"].is_string(),
        _ => false,
    };
    assert!(is_right, "{request} gave {} {}", reply.status, reply.text());
}

#[test]
fn an_odd_body_or_field_is_taken_or_refused() {
    let app = Application::new();
    let api = svix(&app.server);
    let nul = ODD[0];
    let values = [
        json!(null),
        json!(nul),
        json!([nul]),
        json!({nul: nul}),
        json!(-1),
        json!(u32::MAX),
        json!("9999-12-31T23:59:59Z"),
    ];
    for Route { method, path, body, .. } in app.routes() {
        let Some(fields) = body.as_object() else { continue };
        let changed = |name: &String| {
            values.clone().map(|odd| merged(body.clone(), &json!({name: odd})).to_string())
        };
        let whole = ["", "{", "[]", "null"].map(String::from);
        for body in fields.keys().flat_map(changed).chain(whole) {
            assert_in_order(api.send(method, &path, &body), &format!("{method} {path} {body}"));
        }
    }
}

#[test]
fn an_odd_path_or_query_is_taken_or_refused() {
    let app = Application::new();
    let api = svix(&app.server);
    for Route { method, path, body, .. } in app.routes() {
        let mut paths = Vec::new();
        for name in [
            "/acme/",
            "/e/",
            "/m/",
            "/a.b/",
            &format!("/{}/", app.attempt),
            &format!("/{}/", app.task),
        ] {
            let path = format!("{path}/");
            if path.contains(name) {
                paths.extend(
                    ["a%00b", "%FF", "app_%00", "ep_%F0%9F%8E%89"]
                        .map(|odd| path.replace(name, &format!("/{odd}/"))),
                );
            }
        }
        if method == "GET" && api.get(&path).json["data"].is_array() {
            for name in [
                "limit",
                "iterator",
                "before",
                "status",
                "status_code_class",
                "channel",
                "tag",
                "event_types",
                "endpoint_id",
            ] {
                paths.extend(
                    ["a%00b", "-", "-1", "255", "9223372036854775807"]
                        .map(|odd| format!("{path}?{name}={odd}")),
                );
            }
        }
        for path in paths {
            assert_in_order(api.send(method, &path, body.to_string()), &format!("{method} {path}"));
        }
    }
    for until in ["0001-01-01T00:00:00Z", "-009999-01-03T00:00:00Z", "9999-12-30T00:00:00Z"] {
        assert_in_order(api.get(&format!("/app/acme/endpoint/e/stats?until={until}")), until);
    }
}

#[test]
fn an_unknown_route_or_method_and_an_oversized_body_get_an_error_too() {
    let server = Server::dev();
    let api = svix(&server);
    assert_eq!(api.get("/ingest/source").expect(404)["code"], "not_supported");
    let oversized = api.post("/app", json!({"name": "x".repeat(400_000)}));
    for reply in [api.delete("/app"), api.get(""), oversized] {
        assert!(reply.status >= 400);
        assert_in_order(reply, "a bad request");
    }
}

/// It usually comes from an unset variable.
#[test]
fn an_empty_id_in_a_path_never_stands_for_the_default_tenant_or_for_everything() {
    let app = Application::new();
    let api = svix(&app.server);
    for path in
        ["/app//msg", "/app//endpoint", "/app/acme/endpoint//msg", "/app/acme/msg//endpoint"]
    {
        assert_eq!(api.get(path).status, 404, "{path}");
    }
    api.post("/app//endpoint", json!({"url": app.receiver.url})).expect(404);
}
