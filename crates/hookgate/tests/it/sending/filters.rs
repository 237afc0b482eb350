//! Filters, on published data and on what providers really send. Their finer rules are tested
//! beside their code.

use super::*;

fn matched(deliveries: &Value) -> Vec<String> {
    column(deliveries.as_array().unwrap(), "endpoint_id")
}

#[test]
fn paths_and_arrays_pick_the_messages_that_they_appear_to() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    for (id, filter) in [
        ("team", json!({"customer.plan": "team"})),
        ("others", json!({"customer.plan": {"$ne": "team"}})),
        ("any-item", json!({"items.sku": "b"})),
        ("first-item", json!({"items.0.sku": "b"})),
    ] {
        server.endpoint(&receiver.url, json!({"id": id, "filter": filter}));
    }
    let data = json!({"customer": {"plan": "team"}, "items": [{"sku": "a"}, {"sku": "b"}]});
    assert_eq!(matched(&server.publish("order.made", data)["deliveries"]), ["team", "any-item"]);
}

#[test]
fn a_form_is_matched_by_its_numbers_and_by_the_json_in_its_payload_field() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = json!({"name": "code", "provider": "github", "secret": "secret"});
    let source = server.post("/sources", source).expect(201)["id"].clone();
    for (id, filter) in [
        ("main", json!({"ref": "refs/heads/main"})),
        ("other", json!({"ref": {"$ne": "refs/heads/main"}})),
        ("large", json!({"size": {"$gte": 100}})),
    ] {
        server.endpoint(&receiver.url, json!({"id": id, "source_id": source, "filter": filter}));
    }
    let form = "size=120&payload=%7B%22ref%22%3A%22refs%2Fheads%2Fmain%22%7D";
    let github = server
        .with_header("Content-Type", "application/x-www-form-urlencoded")
        .with_header("X-GitHub-Event", "push")
        .with_header("X-GitHub-Delivery", "1")
        .with_header(
            "X-Hub-Signature-256",
            &format!("sha256={}", hmac_hex("secret", form.as_bytes())),
        );
    assert!(github.send("POST", &format!("/sources/{source}/receive"), form).status < 300);
    assert_eq!(matched(&server.list("/events")[0]["deliveries"]), ["main", "large"]);
}
