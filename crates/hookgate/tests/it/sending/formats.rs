//! A message's way from a publish to its receiver.

use serde_json::json;

use crate::support::*;

#[test]
fn a_published_message_arrives_signed_in_its_envelope() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let endpoint = server.post("/endpoints", json!({"url": receiver.url})).expect(201);
    let accepted = server
        .post(
            "/messages",
            json!({"event_type": "invoice.paid", "job_id": "jöb/1", "data": {"n": 1}}),
        )
        .expect(202);
    let id = text(&accepted["deliveries"][0]["id"]);
    assert_eq!(accepted["deliveries"][0]["endpoint_id"], endpoint["id"]);
    assert!(id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));

    let seen = &receiver.await_requests(1)[0];
    let timestamp = text(&seen.json()["timestamp"]);
    let expected = format!(
        r#"{{"delivery_id":"{id}","job_id":"j\u00f6b/1","event_type":"invoice.paid","data":{{"n":1}},"timestamp":"{timestamp}","tenant_id":"default"}}"#
    );
    assert_eq!(seen.text(), expected);
    assert!(seen.is_signed_with(&text(&endpoint["secret"])));
    assert_eq!(seen.header("x-nextpdf-event"), Some("invoice.paid"));
    assert_eq!(seen.header("content-type"), Some("application/json"));
    assert_eq!(server.await_status(&id, "succeeded")["attempts"][0]["http_status"], 200);
}
