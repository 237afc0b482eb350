//! Tenants, and the walls between them.

use super::*;

#[test]
fn another_tenants_object_is_a_404_for_every_kind_of_caller() {
    let server = Server::dev();
    let (owner, other) = (server.new_tenant("acme"), server.new_tenant("other"));
    let belongings = Belongings::of(&owner);
    let before = inventory(&owner);
    let shared = server.new_key(json!({"scope": "manage", "all_tenants": true}));
    let portal = other.new_portal_link();

    for caller in [&other, &*server, &server.for_tenant("other"), &shared.for_tenant("other")] {
        for (method, path, body) in belongings.requests() {
            assert_eq!(caller.send(method, &path, body).status, 404, "{method} {path}");
        }
        let listed = inventory(caller).concat();
        assert!(listed.iter().all(|item| item["tenant_id"] != "acme"), "{listed:?}");
        assert_eq!(caller.get("/dead-letters/export").text(), "");
        assert_eq!(caller.call("POST /dead-letters/replay").expect(202)["count"], 0);
        assert_eq!(caller.delete("/dead-letters?all=true").expect(200)["count"], 0);
        let source: i64 = belongings.source["/sources/".len()..].parse().unwrap();
        assert!(caller.list(&format!("/events?source_id={source}")).is_empty());
        let forwarding = json!({"url": belongings.receiver.url, "source_id": source});
        caller.post("/endpoints", forwarding).expect_problem(404, "source_id");
    }
    for (method, path, body) in belongings.requests() {
        assert!(matches!(portal.send(method, &path, body).status, 403 | 404), "{method} {path}");
    }
    assert_eq!(other.publish("invoice.paid", json!({}))["deliveries"], json!([]));
    assert_eq!((inventory(&owner), belongings.receiver.count()), (before, 1));

    for (method, path, body) in belongings.requests() {
        let status = owner.send(method, &path, body).status;
        assert!(status < 300 || status == 409, "its owner's {method} {path} gave {status}");
    }
}

#[test]
fn naming_another_tenant_than_ones_own_is_a_403() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    for caller in [&acme, &acme.new_portal_link()] {
        for named in ["default", "nobody", "*"] {
            caller.for_tenant(named).get("/endpoints").expect_problem(403, "Hookgate-Tenant");
        }
        caller.for_tenant("acme").get("/endpoints").expect(200);
    }
    for (path, body) in [
        ("/messages", json!({"event_type": "a", "data": 1})),
        ("/endpoints", json!({"url": receiver.url})),
        ("/sources", json!({"name": "shop", "secret": "secret"})),
        ("/keys", json!({"scope": "read"})),
        ("/portal-links", json!({})),
    ] {
        for caller in [&acme, &server.for_tenant("acme")] {
            let naming = |tenant| merged(body.clone(), &json!({"tenant_id": tenant}));
            caller.post(path, naming("default")).expect_problem(403, "tenant_id");
            assert!(caller.post(path, naming("acme")).status < 300, "{path}");
        }
        server.for_tenant("nobody").post(path, body).expect_problem(404, "tenant");
    }
}

#[test]
fn the_admin_acts_for_default_or_the_named_tenant_and_lists_across_all() {
    let server = Server::dev();
    server.post("/tenants", json!({"id": "acme"})).expect(201);
    let _belongings = [Belongings::of(&server), Belongings::of(&server.for_tenant("acme"))];
    for list in LISTS {
        let owners = |api: &Api| column(&api.list(list), "tenant_id");
        assert_eq!(owners(&server), ["default"], "{list}");
        assert_eq!(owners(&server.for_tenant("acme")), ["acme"], "{list}");
        assert_eq!(owners(&server.for_tenant("*")), ["default", "acme"], "{list}");
        server.for_tenant("nobody").get(list).expect_problem(404, "tenant");
    }
    let message = json!({"event_type": "a", "data": 1});
    server.for_tenant("*").post("/messages", message).expect_invalid("Hookgate-Tenant");
}

#[test]
fn a_key_for_all_tenants_must_name_one_in_the_header_or_in_each_message() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let shared = server.new_key(json!({"scope": "manage", "all_tenants": true}));
    let message = |tenant: Option<&str>| json!({"event_type": "a", "data": 1, "tenant_id": tenant});
    let batch = |tenants: [Option<&str>; 2]| {
        shared.post("/messages/batch", json!({"messages": tenants.map(message)}))
    };
    shared.get("/endpoints").expect_invalid("Hookgate-Tenant");
    shared.post("/messages", message(None)).expect_invalid("Hookgate-Tenant");
    batch([Some("acme"), None]).expect_problem(422, "messages[1]");
    batch([Some("acme"), Some("nobody")]).expect_problem(404, "messages[1]");
    assert!(acme.list("/messages").is_empty());

    batch([Some("acme"), Some("default")]).expect(202);
    shared.for_tenant("acme").publish("a", json!(1));
    assert_eq!((acme.list("/messages").len(), server.list("/messages").len()), (2, 1));
}

#[test]
fn a_tenant_is_made_read_and_changed() {
    let server = Server::dev();
    let fields = json!({"id": "acme", "name": "Acme ✓", "egress_allow": ["127.0.0.1/32"]});
    let made = server.post("/tenants", fields.clone()).expect(201);
    assert_includes(&made, fields);
    assert_eq!(server.get("/tenants/acme").expect(200), made);
    assert_eq!(column(&server.list("/tenants"), "id"), ["default", "acme"]);
    server.post("/tenants", json!({"id": "acme"})).expect_problem(409, "id");

    let changed = server.patch("/tenants/acme", json!({"egress_allow": null})).expect(200);
    assert_includes(&changed, json!({"name": "Acme ✓", "egress_allow": []}));
    server.patch("/tenants/acme", json!({"id": "other"})).expect_invalid("id");
    server.delete("/tenants/default").expect_problem(409, "built in");
    for method in ["GET", "PATCH", "DELETE"] {
        server.send(method, "/tenants/nobody", "").expect_problem(404, "tenant");
    }
}

#[test]
fn erasing_a_tenant_leaves_no_row_of_it_and_all_of_the_others() {
    let server = Server::dev();
    let _kept = Belongings::of(&server);
    // These change in the background or are not a tenant's, and the audit log outlives its subjects.
    let mut tables = tables(&server);
    tables.retain(|table| {
        !["activity", "audit", "leases", "outbox", "sequences", "tasks"].contains(&table.as_str())
    });
    let counts = || tables.iter().map(|t| (t.clone(), row_count(&server, t))).collect::<Vec<_>>();
    let (before, kept) = (counts(), inventory(&server));

    let acme = server.new_tenant("acme");
    let (gone, portal) = (Belongings::of(&acme), acme.new_portal_link());
    acme.delete(&gone.endpoint).expect(204);
    acme.patch(&gone.endpoint, json!({"active": true, "paused": true})).expect(200);
    (0..2).for_each(|_| publish_many(&acme, 700, json!({})));
    let receive = format!("POST {}/receive", gone.source);
    server.call(&receive).expect(401);
    acme.await_list(&format!("{}/rejections", gone.source), 1);

    server.delete("/tenants/acme").expect(204);
    assert_eq!((counts(), inventory(&server)), (before, kept));
    assert_eq!(query(&server, "SELECT tenant_id FROM tasks WHERE arguments IS NULL"), ["*"]);
    acme.get("/endpoints").expect(401);
    portal.get("/endpoints").expect(401);
    server.call(&receive).expect(404);
    server.for_tenant("acme").get("/endpoints").expect(404);

    let again = server.new_tenant("acme");
    assert_eq!(again.publish("invoice.paid", json!({}))["deliveries"], json!([]));
    assert_eq!(
        column(&again.list("/audit?order=asc"), "action"),
        ["tenant.created", "key.created"]
    );
    assert_ne!(format!("/sources/{}", again.source("secret")), gone.source);
    acme.get("/endpoints").expect(401);
}

#[test]
fn an_empty_tenant_name_is_an_error_and_never_the_default_tenant() {
    let server = Server::dev();
    let shared = server.new_key(json!({"scope": "manage", "all_tenants": true}));
    for caller in [&*server, &shared, &server.new_tenant("acme")] {
        caller.for_tenant("").get("/endpoints").expect_invalid("Hookgate-Tenant");
        let message = json!({"event_type": "a.b", "data": {}, "tenant_id": " "});
        caller.post("/messages", message).expect_invalid("tenant_id");
    }
}
