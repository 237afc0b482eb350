//! The audit log.

use super::*;

/// For endpoints to which nothing is sent.
const URL: &str = "http://127.0.0.1:9/hook";

/// Makes each request, which must succeed and add exactly one entry with that action.
#[track_caller]
fn assert_recorded(server: &Server, caller: &Api, steps: &[(&str, Value, &str)]) {
    let log = || server.for_tenant("*").list("/audit?order=asc");
    for (request, body, action) in steps {
        let (before, (method, path)) = (log().len(), request.split_once(' ').unwrap());
        let reply = caller.send(method, path, body.to_string());
        assert!(reply.status < 300, "{request}: {}", reply.text());
        let added = log().split_off(before);
        assert_eq!(column(&added, "action"), [*action], "{request}");
        assert_eq!(added[0]["request_id"].as_str(), reply.header("x-request-id"), "{request}");
    }
}

#[test]
fn every_change_through_either_api_is_recorded_once() {
    let server = Server::dev();
    let none = || json!({});
    let key = format!(
        "DELETE /keys/{}",
        text(&server.post("/keys", json!({"scope": "read"})).json["id"])
    );
    assert_recorded(
        &server,
        &server,
        &[
            ("POST /tenants", json!({"id": "acme"}), "tenant.created"),
            ("PUT /tenants/acme", json!({"name": "Acme"}), "tenant.updated"),
            ("POST /keys", json!({"scope": "read", "all_tenants": true}), "key.created"),
            (&key, none(), "key.revoked"),
            ("PUT /endpoints/e", json!({"url": URL}), "endpoint.created"),
            ("PATCH /endpoints/e", json!({"paused": true}), "endpoint.updated"),
            ("POST /endpoints/e/rotate-secret", none(), "endpoint.secret_rotated"),
            ("DELETE /endpoints/e", none(), "endpoint.updated"),
            ("DELETE /endpoints/e?erase=true", none(), "endpoint.erased"),
            ("POST /sources", json!({"name": "shop", "secret": "secret"}), "source.created"),
            ("PATCH /sources/1", json!({"name": "store"}), "source.updated"),
            ("POST /sources/1/rotate-secret", json!({"secret": "next"}), "source.secret_rotated"),
            ("DELETE /sources/1?erase=true", none(), "source.erased"),
            ("PUT /event-types/a.b", none(), "event_type.created"),
            ("DELETE /event-types/a.b", none(), "event_type.updated"),
            ("DELETE /api/v1/event-type/a.b?expunge=true", none(), "event_type.erased"),
            ("POST /api/v1/app", json!({"name": "A", "uid": "a"}), "tenant.created"),
            ("PUT /api/v1/app/a/endpoint/e", json!({"url": URL}), "endpoint.created"),
            (
                "PUT /api/v1/app/a/endpoint/e/headers",
                json!({"headers": {"X-A": "b"}}),
                "endpoint.updated",
            ),
            (
                "PATCH /api/v1/app/a/endpoint/e/transformation",
                json!({"variables": {"a": "b"}}),
                "endpoint.updated",
            ),
            ("POST /api/v1/auth/app-portal-access/a", none(), "portal_link.created"),
            ("POST /api/v1/auth/app/a/expire-all", none(), "portal_link.ended"),
            ("DELETE /api/v1/app/a", none(), "tenant.erased"),
        ],
    );
}

#[test]
fn every_recovery_and_erasure_is_recorded_once() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    server.endpoint(&receiver.url, json!({"id": "e"}));
    let message = server.publish("a.b", json!({}));
    let letter = text(&server.await_list("/dead-letters", 1)[0]["id"]);
    let source = server.source("secret");
    let event = text(&server.receive(source, "secret", &event("1")).expect(201)["id"]);
    server.receive(source, "next", &event_about("2", "Ann")).expect(401);
    server.patch("/sources/1", json!({"secret": "next"})).expect(200);
    server.patch("/endpoints/e", json!({"paused": true})).expect(200);
    let [message, delivery] = [&message, &message["deliveries"][0]].map(|it| text(&it["id"]));
    let (none, since) = (|| json!({}), || json!({"since": "2020-01-01"}));
    assert_recorded(
        &server,
        &server.new_manager(),
        &[
            ("POST /endpoints/e/test", none(), "endpoint.tested"),
            (&format!("POST /dead-letters/{letter}/replay"), none(), "dead_letter.replayed"),
            (&format!("POST /deliveries/{delivery}/send-now"), none(), "delivery.sent_now"),
            (&format!("POST /deliveries/{delivery}/cancel"), none(), "delivery.cancelled"),
            (&format!("POST /deliveries/{delivery}/resend"), none(), "delivery.resent"),
            (
                &format!("POST /api/v1/app/default/msg/{message}/endpoint/e/resend"),
                none(),
                "message.resent",
            ),
            ("POST /endpoints/e/backfill", since(), "endpoint.backfilled"),
            ("POST /endpoints/e/recover", since(), "endpoint.recovered"),
            ("POST /dead-letters/replay", none(), "dead_letters.replayed"),
            ("DELETE /dead-letters?all=true", none(), "dead_letters.cleared"),
            ("POST /sources/1/recover", none(), "source.recovered"),
            (&format!("POST /events/{event}/replay"), none(), "event.replayed"),
            (&format!("DELETE /events/{event}"), none(), "event.erased"),
            (&format!("DELETE /messages/{message}/payload"), none(), "message.payload_erased"),
            (&format!("DELETE /messages/{message}"), none(), "message.erased"),
            ("POST /erasures", json!({"containing": "ann@example.test"}), "erasure.started"),
        ],
    );
}

#[test]
fn an_entry_names_who_changed_which_field_and_a_secret_without_its_values() {
    let server = Server::dev();
    server.new_tenant("acme");
    let admin = server.for_tenant("acme");
    let made = admin.post("/keys", json!({"scope": "manage", "name": "deploy"})).expect(201);
    let key = server.with_key(&text(&made["key"]));
    admin.endpoint(URL, json!({"id": "e", "description": "Old"}));
    key.patch("/endpoints/e", json!({"description": "New", "secret": "mine", "paused": false}))
        .expect(200);
    key.new_portal_link().patch("/endpoints/e", json!({"paused": true})).expect(200);
    admin.delete(&format!("/keys/{}", text(&made["id"]))).expect(204);

    let history = admin.list("/audit?target_id=e&order=asc&limit=2");
    assert_eq!(
        Vec::from_iter(history.iter().map(|it| text(&it["actor"]["kind"]))),
        ["admin", "key", "portal"]
    );
    let expected = json!({
        "tenant_id": "acme",
        "actor": {"kind": "key", "id": made["id"], "name": "deploy"},
        "changes": {"description": {"from": "Old", "to": "New"}, "secret": {}},
    });
    assert_includes(&history[1], expected);
    let by_key =
        admin.list(&format!("/audit?actor_id={}&action=endpoint.updated", text(&made["id"])));
    assert_eq!(by_key, history[1..2]);
}

#[test]
fn what_is_refused_repeated_or_changes_nothing_leaves_no_entry() {
    let server = Server::dev();
    let create = || server.with_header("Idempotency-Key", "once").endpoint(URL, json!({"id": "e"}));
    create();
    server.source("secret");
    let before = server.list("/audit");
    create();
    server.post("/endpoints", json!({"id": "e", "url": URL})).expect(409);
    server.patch("/endpoints/e", json!({"paused": true, "timeout_seconds": -1})).expect(422);
    server.put("/endpoints/e", json!({"url": URL})).expect(200);
    server.patch("/sources/1", json!({"name": "shop"})).expect(200);
    assert_eq!(server.list("/audit"), before);
}

#[test]
fn a_change_whose_entry_cannot_be_written_does_not_happen() {
    let server = Server::dev();
    server.endpoint(URL, json!({"id": "e"}));
    query(&server, "ALTER TABLE audit RENAME TO away");
    assert!(server.patch("/endpoints/e", json!({"paused": true})).status >= 500);
    query(&server, "ALTER TABLE away RENAME TO audit");
    assert_eq!(server.get("/endpoints/e").expect(200)["paused"], false);
}

#[test]
fn a_tenant_reads_only_its_own_entries_and_nobody_can_change_one() {
    let server = Server::dev();
    let (acme, other) = (server.new_tenant("acme"), server.new_tenant("other"));
    acme.endpoint(URL, json!({"id": "e"}));
    server.new_key(json!({"scope": "read", "all_tenants": true}));
    let own = server.new_key(json!({"scope": "read"}));
    for (reader, tenant) in [(&other, "other"), (&own, "default")] {
        assert!(column(&reader.list("/audit"), "tenant_id").iter().all(|id| id == tenant));
        assert!(reader.list("/audit?target_id=e").is_empty());
    }

    let entry = format!("/audit/{}", text(&acme.list("/audit")[0]["id"]));
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        for path in ["/audit", &entry] {
            assert!([404, 405].contains(&server.for_tenant("acme").send(method, path, "").status));
        }
    }
    for (filter, odd) in
        ["target_id", "action", "actor_id"].iter().flat_map(|it| ODD.map(|odd| (it, odd)))
    {
        assert!(acme.list(&format!("/audit?{filter}={}", encoded(odd))).is_empty());
    }
}

#[test]
fn entries_have_a_retention_of_their_own() {
    let server = Server::dev_with(&["--retention", "1s"]);
    server.source("secret");
    server.publish("a.b", json!({}));
    server.await_list("/messages", 0);
    assert_eq!(server.list("/audit?action=source.created").len(), 1);
    server.kill().start(&["--audit-retention", "1s"]).await_list("/audit", 0);
}

#[test]
fn an_endpoint_that_hookgate_deactivates_has_that_in_its_history() {
    let (server, receiver) = (Server::dev(), Receiver::answering(410));
    server.endpoint(&receiver.url, json!({"id": "e"}));
    server.await_status(&server.publish_one(), "dead");
    let entry = &server.await_list("/audit?target_id=e&action=endpoint.updated", 1)[0];
    assert_eq!(entry["actor"]["kind"], "system");
    assert_eq!(entry["changes"]["active"], json!({"from": true, "to": false}));
}

#[test]
fn a_key_that_ends_with_its_maker_has_that_in_its_history() {
    let server = Server::dev();
    let maker = server.post("/keys", json!({"scope": "manage"})).expect(201);
    let made =
        server.with_key(&text(&maker["key"])).post("/keys", json!({"scope": "read"})).expect(201);
    server.delete(&format!("/keys/{}", text(&maker["id"]))).expect(204);
    let entries =
        server.list(&format!("/audit?action=key.revoked&target_id={}", text(&made["id"])));
    assert_eq!(entries[0]["changes"]["with_key"]["to"], maker["id"]);
}
