//! What is made through one API is seen and changed through the other.

use super::*;

#[test]
fn replacing_an_endpoint_keeps_the_settings_that_svix_does_not_know() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let own = json!({"format": "nextpdf", "ordered": true, "filter": {"a": 1}, "retry": "patient"});
    acme.endpoint(&receiver.url, merged(json!({"id": "e"}), &own));
    let replaced = svix(&server)
        .put("/app/acme/endpoint/e", json!({"url": receiver.url, "description": "New"}));
    assert_eq!(replaced.expect(200)["uid"], "e");
    assert_includes(
        &acme.get("/endpoints/e").expect(200),
        merged(own, &json!({"description": "New"})),
    );
}

#[test]
fn a_payload_that_is_not_json_breaks_no_list_and_no_envelope() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    for format in ["svix", "nextpdf"] {
        server.endpoint(
            &format!("{}/{format}", receiver.url),
            json!({"format": format, "retry": retry(1, 0.0)}),
        );
    }
    let raw = json!({"rawPayload": "a,\"b\"\n", "headers": {"content-type": "text/csv"}});
    let message = json!({"eventType": "a.b", "payload": {}, "transformationsParams": raw});
    let api = svix(&server.new_manager());
    api.post("/app/default/msg", message).expect(202);
    server.await_list("/dead-letters", 2);

    let mut seen = receiver.seen();
    seen.sort_by_key(|seen| seen.target.clone());
    assert_eq!(seen[0].json()["data"], raw["rawPayload"]);
    assert_eq!((&*seen[1].text(), seen[1].header("content-type")), ("a,\"b\"\n", Some("text/csv")));
    assert_eq!(server.list("/messages")[0]["data"], raw["rawPayload"]);
    assert!(api.get("/app/default/msg").expect(200)["data"][0]["payload"].is_object());
    for line in server.get("/dead-letters/export").text().lines() {
        assert!(line.parse::<Value>().unwrap().is_object());
    }
}

#[test]
fn of_many_messages_with_one_event_id_at_once_exactly_one_is_taken() {
    let server = Server::dev();
    let message = json!({"eventType": "a.b", "eventId": "m", "payload": {}});
    let api = svix(&server.new_manager());
    let publish = |key: usize| {
        let publisher = api.with_header("Idempotency-Key", &key.to_string());
        publisher.post("/app/default/msg", message.clone())
    };
    let statuses = numbered_at_once(6, |key| publish(key).status);
    assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 5, "{statuses:?}");
    let first = statuses.iter().position(|status| *status == 202).unwrap();
    assert_eq!(publish(first).expect(202)["id"], server.get("/messages/m").expect(200)["id"]);
}

#[test]
fn a_deleted_endpoint_or_application_frees_its_uid_at_once() {
    let app = Application::new();
    let api = svix(&app.server);
    api.delete("/app/acme/endpoint/e").expect(204);
    api.post("/app/acme/endpoint", json!({"uid": "e", "url": app.receiver.url})).expect(201);
    assert_eq!(api.get("/app/acme/attempt/endpoint/e").expect(200)["data"], json!([]));

    api.delete("/app/acme").expect(204);
    api.post("/app", json!({"name": "Heir", "uid": "acme"})).expect(201);
    assert_eq!(api.get("/app/acme/msg").expect(200)["data"], json!([]));
    app.owner.get("/api/v1/app/acme/msg").expect(401);
}
