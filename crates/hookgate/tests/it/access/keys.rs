use super::*;

#[test]
fn a_key_is_shown_once_and_ends_when_it_is_revoked() {
    let server = Server::dev();
    let mut made = server.post("/keys", json!({"scope": " READ ", "name": "audit"})).expect(201);
    let key = text(&made.as_object_mut().unwrap().remove("key").unwrap());
    assert_includes(&made, json!({"scope": "read", "all_tenants": false, "tenant_id": "default"}));
    assert_eq!(server.list("/keys"), [made.clone()]);
    server.with_key(&key).get("/endpoints").expect(200);

    let path = format!("/keys/{}", text(&made["id"]));
    server.delete(&path).expect(204);
    server.with_key(&key).get("/endpoints").expect(401);
    server.delete(&path).expect(404);
    assert!(server.list("/keys").is_empty());
}

#[test]
fn no_key_makes_sees_or_revokes_a_wider_one() {
    let server = Server::dev();
    let wide = json!({"scope": "manage", "all_tenants": true});
    let made = server.post("/keys", wide.clone()).expect(201);
    let shared = server.with_key(&text(&made["key"]));
    let own = server.new_key(json!({"scope": "manage"}));
    for caller in [&own, &shared.for_tenant("default"), &shared.for_tenant("*")] {
        caller.post("/keys", wide.clone()).expect_problem(403, "admin");
        assert_eq!(column(&caller.list("/keys"), "all_tenants"), ["false"]);
        caller.delete(&format!("/keys/{}", text(&made["id"]))).expect(404);
    }
    for scope in ["admin", "portal"] {
        own.post("/keys", json!({"scope": scope})).expect_invalid("scope");
    }
    let child = shared.for_tenant("default").new_key(json!({"scope": "manage"}));
    child.for_tenant("*").get("/endpoints").expect(403);

    server.delete(&format!("/keys/{}", text(&made["id"]))).expect(204);
    shared.for_tenant("default").get("/endpoints").expect(401);
    child.get("/endpoints").expect(401);
}

/// A `manage` key with a name, and its path.
fn make(maker: &Api, name: &str) -> (Api, String) {
    let made = maker.post("/keys", json!({"scope": "manage", "name": name})).expect(201);
    (maker.with_key(&text(&made["key"])), format!("/keys/{}", text(&made["id"])))
}

#[test]
fn what_a_key_made_ends_with_it_at_any_remove() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let (leaked, path) = make(&acme, "leaked");
    let (child, _) = make(&leaked, "child");
    let (grandchild, _) = make(&child, "grandchild");
    let (link, session) = (grandchild.new_portal_link(), sessions::sign_in(&child));
    let (made_in_session, _) = make(&session, "made in a session");
    let makers = acme.list("/keys").into_iter().map(|key| key["made_by"]["name"].clone());
    assert_eq!(json!(Vec::from_iter(makers)), json!([null, null, "leaked", "child", "child"]));

    acme.delete(&path).expect(204);
    for ended in [&leaked, &child, &grandchild, &link, &session, &made_in_session] {
        ended.get("/endpoints").expect(401);
    }
    assert_eq!(column(&acme.list("/keys"), "made_by"), ["null"]);
}

#[test]
fn keep_made_spares_keys_until_the_makers_own_maker_is_revoked() {
    let server = Server::dev();
    server.new_tenant("acme");
    let admin = server.for_tenant("acme");
    let (first, first_path) = make(&admin, "first");
    let (second, second_path) = make(&first, "second");
    let ((third, _), link) = (make(&second, "third"), second.new_portal_link());

    admin.delete(&format!("{second_path}?keep_made=true")).expect(204);
    link.get("/endpoints").expect(401);
    let listed = third.list("/keys").pop().unwrap();
    assert_eq!(format!("/keys/{}", text(&listed["made_by"]["id"])), second_path);

    admin.delete(&first_path).expect(204);
    third.get("/endpoints").expect(401);
}

#[test]
fn a_replaced_admin_key_stays_dead_with_its_links_and_sessions() {
    let start = |install: &Install, key: &str| {
        let server = install.start(&["--admin-key", key]);
        (server.with_key(key), server)
    };
    let (old, server) = start(&Install::new(), "the-old-admin-key-of-this-test");
    let acme = old.new_tenant("acme");
    let (link, acmes_link) = (old.for_tenant("acme").new_portal_link(), acme.new_portal_link());
    let cookie = sessions::cookie_of(&old);

    let (admin, server) = start(&server.kill(), &old.key);
    admin.with_key(&link.key).get("/endpoints").expect(200);
    sessions::with_cookie(&admin, &cookie).get("/endpoints").expect(200);

    let (admin, server) = start(&server.kill(), "the-new-admin-key-of-this-test");
    for (key, status) in
        [(&old.key, 401), (&link.key, 401), (&acme.key, 200), (&acmes_link.key, 200)]
    {
        admin.with_key(key).get("/endpoints").expect(status);
    }
    sessions::with_cookie(&admin, &cookie).get("/endpoints").expect(401);
    assert!(server.kill().refusal(&["--admin-key", &old.key]).contains("was replaced"));
}

#[test]
fn one_start_without_the_variable_does_not_cost_the_operator_their_admin_key() {
    let given = ["--admin-key", "the-admin-key-that-was-chosen"];
    let forgetful = Install::sqlite().start(&given).kill().start(&[]);
    let generated = forgetful.key.clone();
    let server = forgetful.kill().start(&given);
    server.with_key(given[1]).get("/tenants").expect(200);
    server.with_key(&generated).get("/tenants").expect(401);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_still_runs_follows_the_admin_key_of_one_that_restarted() {
    let old = Install::postgres().start(&[]);
    old.get("/tenants").expect(200);
    let _new = old.install.start(&["--admin-key", "the-new-admin-key-of-this-test"]);
    old.post("/keys", json!({"scope": "manage"})).expect(401);
    wait_until("the old key is dead", || old.get("/tenants").status == 401);
    old.with_key("the-new-admin-key-of-this-test").get("/tenants").expect(200);
}

#[test]
fn a_suspended_admin_key_is_replaced_for_good_by_the_next_one_given() {
    let first = ["--admin-key", "the-old-admin-key-of-this-test"];
    let second = ["--admin-key", "the-new-admin-key-of-this-test"];
    let forgetful = Install::sqlite().start(&first).kill().start(&[]);
    forgetful.with_key(first[1]).get("/tenants").expect(401);
    let install = forgetful.kill().start(&second).kill();
    assert!(install.refusal(&first).contains("was replaced"));
    install.start(&second).with_key(second[1]).get("/tenants").expect(200);
}

#[test]
fn a_key_cannot_spare_what_it_or_its_makers_made() {
    let server = Server::dev();
    server.new_tenant("acme");
    let admin = server.for_tenant("acme");
    let (leaked, path) = make(&admin, "leaked");
    let (child, _) = make(&leaked, "child");
    let (grandchild, _) = make(&child, "grandchild");
    let sparing = format!("{path}?keep_made=true");
    for thief in [&leaked, &child, &grandchild] {
        thief.delete(&sparing).expect_problem(403, "keep_made");
    }
    make(&admin, "unrelated").0.delete(&sparing).expect(204);
    grandchild.get("/endpoints").expect(200);
}

#[test]
fn only_the_admin_makes_a_key_for_metrics() {
    let server = Server::dev();
    let scope = json!({"scope": "metrics"});
    server.new_tenant("acme").post("/keys", scope.clone()).expect_problem(403, "admin");
    server
        .post("/keys", merged(scope, &json!({"tenant_id": "default"})))
        .expect_invalid("tenant_id");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn metrics_are_served_while_the_store_is_away_to_keys_that_never_asked_before() {
    let server = Install::postgres().start(&[]);
    let scraper = server.new_key(json!({"scope": "metrics"}));
    let server = server.kill().start(&[]);
    let reader = server.new_key(json!({"scope": "read", "all_tenants": true}));
    // Long enough for the node to have read the list of such keys again.
    std::thread::sleep(std::time::Duration::from_secs(3));

    let database = server.install.database.as_ref().unwrap();
    database.sql("ALTER SCHEMA hookgate RENAME TO away").unwrap();
    for key in [&scraper.key, &reader.key, &server.key] {
        let metrics = server.with_key(key).get("/metrics").text();
        assert!(metrics.contains("hookgate_store_up 0"), "{metrics}");
    }
    assert!(server.with_key("hg_wrong").get("/metrics").status >= 400);
}
