//! A key that makes tenants without being the admin key.

use super::*;

fn onboarding() -> Value {
    json!({"scope": "manage", "all_tenants": true, "create_tenants": true})
}

#[test]
fn it_makes_and_renames_tenants_but_neither_opens_their_egress_nor_erases_them() {
    let server = Server::dev();
    let key = server.new_key(onboarding());
    key.post("/tenants", json!({"id": "acme"})).expect(201);
    assert_eq!(key.patch("/tenants/acme", json!({"name": "Acme"})).expect(200)["name"], "Acme");
    assert_eq!(column(&key.list("/tenants"), "id"), ["default", "acme"]);

    let opened = json!({"egress_allow": ["127.0.0.1/32"]});
    key.post("/tenants", merged(json!({"id": "new"}), &opened)).expect_problem(403, "egress_allow");
    key.put("/tenants/new", opened.clone()).expect_problem(403, "egress_allow");
    key.patch("/tenants/acme", opened.clone()).expect_problem(403, "egress_allow");
    key.delete("/tenants/acme").expect(403);

    server.patch("/tenants/acme", opened.clone()).expect(200);
    key.patch("/tenants/acme", json!({"egress_allow": null})).expect(403);
    assert_includes(&key.put("/tenants/acme", json!({})).expect(200), opened);
}

#[test]
fn only_the_admin_grants_it_and_only_to_a_managing_key_for_all_tenants() {
    let server = Server::dev();
    for narrower in [json!({"scope": "read"}), json!({"all_tenants": false})] {
        server.post("/keys", merged(onboarding(), &narrower)).expect_invalid("create_tenants");
    }
    let key = server.new_key(onboarding()).for_tenant("default");
    assert_eq!(key.get("/whoami").expect(200)["create_tenants"], true);
    key.post("/keys", onboarding()).expect(403);
    key.new_key(json!({"scope": "manage"})).get("/tenants").expect(403);
}
