//! Writing and reading event types.

use super::*;

#[test]
fn a_type_is_made_changed_archived_and_revived() {
    let server = Server::dev();
    let fields = json!({"name": "invoice.paid", "description": "Paid", "schema": invoice_schema(), "example": {"lines": []}});
    let made = server.post("/event-types", fields.clone()).expect(201);
    assert_includes(&made, fields.clone());
    server.post("/event-types", fields).expect_problem(409, "name");
    let changed = server.patch(INVOICE, json!({"deprecated": true, "schema": null})).expect(200);
    assert_includes(&changed, json!({"description": "Paid", "deprecated": true, "schema": null}));
    server.patch(INVOICE, json!({"name": "other"})).expect_invalid("name");

    server.delete(INVOICE).expect(204);
    assert_eq!(server.get(INVOICE).expect(200)["archived"], true);
    assert!(server.list("/event-types").is_empty());
    assert_eq!(server.list("/event-types?include_archived=true").len(), 1);
    let revived = server.post("/event-types", json!({"name": "invoice.paid"})).expect(201);
    assert_includes(
        &revived,
        json!({"archived": false, "deprecated": false, "created_at": made["created_at"]}),
    );
}

#[test]
fn types_are_listed_by_name_up_to_their_limit() {
    let server = Server::dev_with(&["--max-event-types", "4"]);
    for name in ["b.a", "a_b", "B.b", "a.b"] {
        server.put(&format!("/event-types/{name}"), json!({})).expect(201);
    }
    let names = |query| column(&server.list(&format!("/event-types?limit=3&{query}")), "name");
    assert_eq!(names(""), ["B.b", "a.b", "a_b", "b.a"]);
    assert_eq!(names("order=desc"), ["b.a", "a_b", "a.b", "B.b"]);
    assert_eq!(server.put("/event-types/c", json!({})).expect(422)["code"], "limit_exceeded");
    server.put("/event-types/a.b", json!({"description": "Changed"})).expect(200);
}

#[test]
fn a_portal_user_sends_the_example_byte_for_byte() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let example = r#"{"z": 7615917337495251231, "a": 1.10}"#;
    server.send("PUT", INVOICE, format!(r#"{{"example": {example}}}"#)).expect(201);
    let portal = server.new_tenant("acme").new_portal_link().under("/portal/api");
    assert!(portal.get(INVOICE).text().contains(example));
    portal.endpoint(&receiver.url, json!({"id": "e", "envelope": false}));
    portal.post("/endpoints/e/test", json!({"event_type": "invoice.paid"})).expect(200);
    assert_eq!(receiver.seen()[0].text(), example);
}

#[test]
fn a_type_with_feature_flags_is_shown_only_to_a_link_that_has_one() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let hidden = json!({"name": "invoice.paid", "description": "", "featureFlags": ["beta"], "schemas": {"1": {"examples": ["unreleased"]}}});
    server.post("/api/v1/event-type", hidden).expect(201);
    let acme = server.new_tenant("acme");
    assert_eq!(
        acme.portal_link_with(json!({"feature_flags": ["beta"]})).list("/event-types").len(),
        1
    );

    let portal = acme.new_portal_link();
    assert!(portal.list("/event-types").is_empty());
    portal.get(INVOICE).expect(404);
    portal.endpoint(&receiver.url, json!({"id": "e"}));
    portal.post("/endpoints/e/test", json!({"event_type": "invoice.paid"})).expect(200);
    assert!(!receiver.seen()[0].text().contains("unreleased"));
}
