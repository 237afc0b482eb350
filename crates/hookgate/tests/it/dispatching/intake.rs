//! Wide requests, stored payloads, and order between the ways in.

use serde_json::{Value, json};

use crate::support::*;

/// Paused, so that nothing is sent.
fn add_endpoints(server: &Server, count: usize, fields: Value) {
    let fields = merged(json!({"paused": true}), &fields);
    (0..count).for_each(|_| drop(server.endpoint("http://127.0.0.1:9/hook", fields.clone())));
}

#[test]
fn a_wide_batch_lists_every_delivery_and_its_repeat_gets_the_same_reply() {
    let server = Server::dev();
    add_endpoints(&server, 30, json!({}));
    let message = |n| json!({"event_type": "a", "data": n, "idempotency_key": format!("key-{n}")});
    let batch = json!({"messages": Vec::from_iter((0..100).map(message))});
    let first = server.post("/messages/batch", batch.clone()).expect(202);
    let messages = first["messages"].as_array().unwrap();
    let listed = messages.iter().flat_map(|it| column(it["deliveries"].as_array().unwrap(), "id"));
    let listed = Vec::from_iter(listed);
    assert_eq!(listed.len(), 3000);
    assert_eq!(listed, column(&server.list("/deliveries?status=pending&limit=1000"), "id"));
    assert_eq!(server.post("/messages/batch", batch).expect(202), first);

    // One reused key refuses all of it.
    let mut other = Vec::from_iter((100..200).map(message));
    other[99] = merged(message(0), &json!({"data": "other"}));
    server.post("/messages/batch", json!({"messages": other})).expect(409);
    assert_eq!(
        ["messages", "deliveries", "fan_outs"].map(|it| row_count(&server, it)),
        [100, 3000, 0]
    );
}

#[test]
fn a_providers_wide_batch_is_forwarded_whole_after_a_kill() {
    let server = Server::dev();
    let custom = json!({"auth": "url", "batch": "body:", "id": "body:id"});
    let source =
        server.post("/sources", json!({"name": "a", "provider": "custom", "custom": custom}));
    let source = source.expect(201);
    add_endpoints(&server, 10, json!({"source_id": source["id"]}));
    let path = text(&source["url"]).replace(&server.url, "");
    let batch = Value::from_iter((0..1200).map(|id| json!({"id": id})));
    server.post(&path, batch.clone()).expect(200);

    let server = server.kill().start(&["--dev"]);
    server.post(&path, batch).expect(200);
    wait_until("all is expanded", || row_count(&server, "fan_outs") == 0);
    assert_eq!(
        ["events", "deliveries", "queue"].map(|it| row_count(&server, it)),
        [1200, 12_000, 12_000]
    );
}

#[test]
fn a_deactivation_ends_the_deliveries_that_are_written_after_it_too() {
    let server = Server::dev();
    let custom = json!({"auth": "url", "batch": "body:"});
    let source =
        server.post("/sources", json!({"name": "a", "provider": "custom", "custom": custom}));
    let source = source.expect(201);
    add_endpoints(&server, 9, json!({"source_id": source["id"]}));
    add_endpoints(&server, 1, json!({"source_id": source["id"], "id": "gone"}));
    let path = text(&source["url"]).replace(&server.url, "");
    server.post(&path, Value::from_iter((0..1000).map(|id| json!({"id": id})))).expect(200);
    server.delete("/endpoints/gone").expect(204);
    wait_until("all is expanded", || row_count(&server, "fan_outs") == 0);
    assert_eq!(server.list("/deliveries?endpoint_id=gone&status=cancelled&limit=1000").len(), 1000);
    assert_eq!(row_count(&server, "queue"), 9000);
}

#[test]
fn a_large_payload_is_stored_compressed_and_sent_as_it_came() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let endpoint = server.endpoint(&receiver.url, json!({"paused": true}));
    let data = Value::from_iter((0..1000).map(|n| json!({"sku": n, "name": "lantern"})));
    let id = text(&server.publish("order.made", data.clone())["id"]);
    let stored: usize =
        query(&server, "SELECT length(data) FROM message_payloads")[0].parse().unwrap();
    assert!(stored < data.to_string().len() / 4, "{stored}");

    let server = server.kill().start(&["--dev"]);
    assert_eq!(server.get(&format!("/messages/{id}")).expect(200)["data"], data);
    server.patch(&format!("/endpoints/{endpoint}"), json!({"paused": false})).expect(200);
    assert_eq!(receiver.await_requests(1)[0].json()["data"], data);
}

#[test]
fn a_payload_that_does_not_match_its_digest_is_never_sent_and_breaks_no_list() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let endpoint = server.endpoint(&receiver.url, json!({"paused": true}));
    let [damaged, whole] =
        [11, 22].map(|n| text(&server.publish("a", json!(n))["deliveries"][0]["id"]));
    query(
        &server,
        "UPDATE message_payloads SET data = (SELECT data FROM message_payloads ORDER BY id DESC LIMIT 1)",
    );
    let server = server.kill().start(&["--dev"]);
    server.patch(&format!("/endpoints/{endpoint}"), json!({"paused": false})).expect(200);
    server.await_status(&whole, "succeeded");
    server.await_status(&damaged, "dead");
    receiver.stays_at(1);
    assert_eq!(column(&server.list("/messages"), "data"), ["null", "22"]);
    assert_eq!(server.list("/dead-letters").len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_message_from_the_api_does_not_overtake_one_in_the_outbox() {
    let (server, receiver) = (Install::postgres().start(&["--dev"]), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"ordered": true}));
    let application = server.install.database.as_ref().unwrap().connect();
    for n in (0..80).step_by(2) {
        application
            .sql(&format!("SELECT hookgate.publish('default', 'a', '{n}', ordering_key => 'k')"))
            .unwrap();
        server
            .post("/messages", json!({"event_type": "a", "data": n + 1, "ordering_key": "k"}))
            .expect(202);
    }
    let arrived = receiver.await_requests(80).into_iter().map(|seen| seen.json()["data"].take());
    assert_eq!(Vec::from_iter(arrived), Vec::from_iter(0..80));
}
