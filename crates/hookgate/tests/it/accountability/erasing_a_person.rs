//! `POST /erasures`: everything of a tenant that mentions somebody.

use super::*;

const PERSON: &str = "zoë@example.test";

fn erase(api: &Api, fields: Value) -> Value {
    let task = api.post("/erasures", merged(json!({"containing": PERSON}), &fields)).expect(202);
    let task = api.await_task(&task);
    assert_eq!(task["status"], "finished", "{task}");
    task
}

/// All that can be read of the tenant's traffic.
fn shown(api: &Api) -> String {
    let mut all = ["/messages", "/events", "/dead-letters", "/tasks", "/audit", "/endpoints"]
        .map(|list| api.list(list))
        .concat();
    for id in column(&api.list("/deliveries"), "id") {
        all.push(api.get(&format!("/deliveries/{id}")).expect(200));
    }
    json!(all).to_string()
}

#[test]
fn messages_and_events_go_with_their_deliveries_however_the_text_was_escaped() {
    let (server, receiver) = (Server::dev(), echoing(400));
    let (acme, other) = (server.new_tenant("acme"), server.new_tenant("other"));
    let source = acme.source("secret");
    acme.endpoint(&receiver.url, json!({}));
    acme.endpoint(&receiver.url, json!({"id": "paused", "paused": true, "ordered": true}));
    acme.endpoint(&receiver.url, json!({"source_id": source, "retry": retry(1, 0.0)}));
    let long = format!("{} {PERSON}", noise(20_000));
    for data in [PERSON, r"zo\u00eb\u0040example.test", &long, "kept"] {
        let message = format!(r#"{{"event_type": "a.b", "ordering_key": "k", "data": "{data}"}}"#);
        acme.send("POST", "/messages", message).expect(202);
    }
    acme.receive(source, "secret", &event_about("1", PERSON)).expect(201);
    acme.receive(source, "secret", &event_about("2", "kept")).expect(201);
    other.publish("a.b", json!(PERSON));
    acme.await_list("/dead-letters", 6);

    assert_eq!(erase(&acme, json!({"dry_run": true}))["done"], 4);
    assert_eq!(acme.list("/dead-letters").len(), 6);
    assert_eq!(erase(&acme, json!({}))["done"], 4);
    let counts =
        ["/messages", "/events", "/deliveries", "/dead-letters"].map(|list| acme.list(list).len());
    assert_eq!(counts, [1, 1, 3, 2]);
    assert!(!shown(&acme).contains("example.test"));
    assert!(
        query(
            &server,
            "SELECT id FROM tasks WHERE kind LIKE '%matching' AND arguments IS NOT NULL"
        )
        .is_empty()
    );
    assert_eq!(other.list("/messages")[0]["data"], PERSON);

    acme.patch("/endpoints/paused", json!({"paused": false})).expect(200);
    assert_eq!(receiver.await_requests(7)[6].json()["data"], "kept");
    receiver.stays_at(7);
}

#[test]
fn no_retry_of_a_publisher_or_a_provider_brings_anything_back() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({}));
    server.endpoint(&receiver.url, json!({"source_id": source}));
    let send_all = |api: &Api| {
        let message =
            |key: &str| json!({"event_type": "a.b", "data": PERSON, "idempotency_key": key});
        let svix = json!({"eventType": "a.b", "payload": {"who": PERSON}});
        [
            api.post("/messages", message("single")),
            api.post("/messages/batch", json!({"messages": [message("batch")]})),
            api.with_header("Idempotency-Key", "svix")
                .post("/api/v1/app/default/msg", svix.clone()),
            api.post("/api/v1/app/default/msg", merged(svix, &json!({"eventId": "uid"}))),
            api.receive(source, "secret", &event_about("1", PERSON)),
        ]
        .map(|reply| reply.status)
    };
    let manager = server.new_manager();
    send_all(&manager);
    server.await_list("/deliveries?status=succeeded", 5);
    assert_eq!(erase(&server, json!({}))["done"], 5);

    let server = server.kill().start(&["--dev"]);
    let statuses = send_all(&server.with_key(&manager.key));
    assert!(statuses.iter().all(|status| [200, 202, 409].contains(status)), "{statuses:?}");
    assert!(!shown(&server).contains("example.test"), "{}", shown(&server));
    receiver.stays_at(5);
}

#[test]
fn a_held_request_is_not_recovered_after_its_person_was_erased() {
    let server = Server::dev();
    let source = server.source("wrong");
    server.receive(source, "secret", &event_about("1", PERSON)).expect(401);
    server.receive(source, "secret", &event_about("2", "kept")).expect(401);
    wait_until("both are held", || server.get("/sources/1").json["held"] == 2);
    erase(&server, json!({}));
    server.patch("/sources/1", json!({"secret": "secret"})).expect(200);
    server.call("POST /sources/1/recover").expect(200);
    assert_eq!(column(&server.list("/events"), "event_id"), ["2"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_repeat_through_sql_neither_brings_a_message_back_nor_aborts_its_transaction() {
    let server = Install::postgres().start(&[]);
    let publish = |data: &str, key: &str| {
        query(
            &server,
            &format!(
                "SELECT hookgate.publish('default', 'a.b', '\"{data}\"', idempotency_key => '{key}')"
            ),
        )
    };
    publish(PERSON, "once");
    server.await_list("/messages", 1);
    erase(&server, json!({}));
    publish(PERSON, "once");
    publish("kept", "later");
    wait_until("the outbox is empty", || row_count(&server, "outbox") == 0);
    assert_eq!(column(&server.list("/messages"), "data"), ["kept"]);
}

#[test]
fn an_erasure_needs_text_to_look_for_and_one_tenant() {
    let server = Server::dev();
    for blank in ["", " "] {
        server.post("/erasures", json!({"containing": blank})).expect_invalid("containing");
    }
    server
        .for_tenant("*")
        .post("/erasures", json!({"containing": PERSON}))
        .expect_invalid("Hookgate-Tenant");
    server.publish("a.b", json!("kept"));
    for odd in ODD {
        let reply = server.post("/erasures", json!({"containing": odd}));
        assert!(reply.status == 422 || server.await_task(&reply.expect(202))["done"] == 0);
    }
}
