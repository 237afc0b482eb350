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
    child.get("/endpoints").expect(200);
}
