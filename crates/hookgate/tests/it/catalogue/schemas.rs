//! No schema can fetch anything, or make validation slow.

use super::*;

/// Through either API.
#[track_caller]
fn assert_refused(server: &Server, schema: Value) {
    server.put(INVOICE, json!({"schema": schema})).expect_problem(422, "schema");
    let svix = json!({"description": "", "schemas": {"1": schema, "2": {}}});
    server.put("/api/v1/event-type/invoice.paid", svix).expect(422);
}

#[test]
fn a_schema_fetches_no_url_and_reads_no_file() {
    let server = Server::dev_with(&["--validate-messages", "reject"]);
    let receiver = Receiver::scripted(|_| Answer::Full(200, String::new(), b"{}".into()));
    let file = server.install.path("schema.json");
    std::fs::write(&file, "{}").unwrap();
    for place in [receiver.url.clone(), format!("file://{}", file.display())] {
        assert_refused(&server, json!({"$ref": place}));
        assert_refused(&server, json!({"$schema": place}));
        assert_refused(&server, json!({"$id": place, "items": {"$ref": "other.json"}}));
    }
    assert_eq!(receiver.count(), 0);
}

#[test]
fn a_schema_that_is_invalid_endless_explosive_or_too_large_is_refused() {
    let server = Server::dev();
    let twice = |target: String| json!({"allOf": [{"$ref": target}, {"$ref": target}]});
    let mut doubling =
        Value::from_iter((0..40).map(|n| (n.to_string(), twice(format!("#/$defs/{}", n + 1)))));
    doubling["40"] = json!({});
    for schema in [
        json!({"type": "nonsense"}),
        json!("object"),
        json!({"$ref": "#"}),
        json!({"$ref": "#/$defs/a", "$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}}),
        json!({"$ref": "#/$defs/0", "$defs": doubling}),
        json!({"items": twice("#".into())}),
        json!({"$dynamicAnchor": "a", "allOf": [{"$dynamicRef": "#a"}]}),
        json!({"pattern": "^(a*)*\\1$"}),
        json!({"pattern": "((a{100}){100}){100}"}),
        json!({"description": "x".repeat(140_000)}),
    ] {
        assert_refused(&server, schema);
    }
    assert!(server.list("/event-types").is_empty());
}

#[test]
fn awkward_data_gets_an_answer_from_a_recursive_schema_or_a_backtracking_pattern() {
    let server = Server::dev_with(&["--validate-messages", "reject"]);
    let schema = json!({"items": {"$ref": "#"}, "pattern": "^(a+)+$", "multipleOf": 0.01});
    server.put(INVOICE, json!({"schema": schema})).expect(201);
    let status = |data: &str| {
        server
            .send(
                "POST",
                "/messages",
                format!(r#"{{"event_type": "invoice.paid", "data": {data}}}"#),
            )
            .status
    };
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(status(&nested(100)), 202);
    assert_eq!(status(&format!(r#""{}b""#, "a".repeat(5000))), 422);
    for data in [&nested(5000), "1E999999999", "1e-999999999", r#""\ud800""#] {
        assert!([202, 422].contains(&status(data)));
    }
}
