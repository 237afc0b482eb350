//! A source can be given the id that its senders already use.

use super::*;

#[test]
fn the_admin_can_choose_any_id_that_no_source_ever_had() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let create =
        |api: &Api, id: i64| api.post("/sources", json!({"id": id, "name": "a", "secret": "s"}));
    create(&acme, 8).expect_problem(403, "admin key");
    create(&server, 0).expect_invalid("id");
    create(&server, i64::MAX).expect_invalid("id");

    assert_eq!(acme.source("s"), 1);
    for id in [8, 5, 2, 7] {
        assert_eq!(create(&server, id).expect(201)["id"], id);
        server.receive(id, "s", &event("1")).expect(201);
    }
    assert_eq!(server.source("s"), 9);
    assert!(server.delete("/tenants/acme").status < 300);
    for id in [1, 2, 5, 8, 9] {
        create(&server, id).expect_problem(409, "never reused");
    }
    let statuses = at_once(8, || create(&server, 3).status);
    assert_eq!(statuses.iter().filter(|status| **status == 201).count(), 1, "{statuses:?}");
    server.patch("/sources/3", json!({"id": 4})).expect_invalid("id");
}
