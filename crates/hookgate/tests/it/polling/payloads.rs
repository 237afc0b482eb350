//! What a worker learns of each delivery.

use super::*;

#[test]
fn a_message_comes_byte_for_byte_with_its_type_and_id() {
    let (server, worker) = polling(json!({}));
    let data = r#"{"z": 1.10, "a": 7615917337495251231}"#;
    let message = format!(r#"{{"event_type": "a.b", "data": {data}, "ordering_key": "k"}}"#);
    let id = server.send("POST", "/messages", message).expect(202)["id"].take();
    let reply = worker.call("POST /poll");
    assert!(reply.text().contains(data), "{}", reply.text());
    let expected =
        json!({"event_type": "a.b", "message_id": id, "ordering_key": "k", "source_id": null});
    assert_includes(&reply.json["deliveries"][0], expected);
}

#[test]
fn a_forwarded_event_comes_whole_with_its_source_even_if_it_is_not_text() {
    let server = Server::dev();
    let custom = json!({"auth": "token", "header": "X-Token"});
    let source = json!({"name": "shop", "provider": "custom", "secret": "open", "custom": custom});
    let source = server.post("/sources", source).expect(201)["id"].take();
    let worker = server.poll_endpoint(json!({"source_id": source}));
    let sender =
        server.with_key("").with_header("X-Token", "open").with_header("Content-Type", "image/png");
    sender.send("POST", &format!("/sources/{source}/receive"), [0xff, 0]).expect(200);

    let (taken, event) = (take(&worker, json!({})).remove(0), server.list("/events").remove(0));
    assert_includes(
        &taken,
        json!({"payload_base64": "/wA=", "source_id": source, "source_event_id": event["id"]}),
    );
    assert_eq!(taken["headers"], json!({"content-type": "image/png"}));
}

#[test]
fn a_delivery_whose_payload_was_erased_hides_none_behind_it_and_dies() {
    let (server, worker) = polling(json!({"ordered": true}));
    let publish = |data| {
        server
            .post("/messages", json!({"event_type": "a.b", "data": data, "ordering_key": "k"}))
            .expect(202)
    };
    let (erased, _) = (publish("confidential"), publish("next"));
    server.delete(&format!("/messages/{}/payload", text(&erased["id"]))).expect(204);
    assert_eq!(column(&take(&worker, json!({"lease_seconds": 3600})), "payload"), ["next"]);
    server.await_list("/dead-letters", 1);
}
