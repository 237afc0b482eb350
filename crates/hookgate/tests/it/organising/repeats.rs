//! `Idempotency-Key` on what creates something other than a message.

use super::*;

fn once(api: &Api) -> Api {
    api.with_header("Idempotency-Key", "once")
}

#[test]
fn repeats_at_the_same_moment_all_get_the_first_reply() {
    let server = Server::dev();
    for (list, fields) in each_kind().into_iter().chain([("/event-types", json!({"name": "a.b"}))])
    {
        let (before, caller) =
            (server.list(list).len(), server.with_header("Idempotency-Key", list));
        let replies = at_once(6, || caller.post(list, fields.clone()).expect(201));
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
        assert_eq!(server.list(list).len(), before + 1, "{list}");
    }
}

#[test]
fn a_repeated_rotation_rotates_once_also_after_a_restart() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "e"}));
    let rotate = |api: &Api| {
        once(api).post("/endpoints/e/rotate-secret", json!({"overlap_seconds": 0})).expect(200)
    };
    let first = rotate(&server);
    let server = server.kill().start(&["--dev"]);
    assert_eq!(rotate(&server), first);
    assert!(!server.install.stores(&text(&first["secret"])));
}

#[test]
fn a_key_is_refused_for_another_request_but_a_failure_does_not_use_it_up() {
    let server = Server::dev();
    let caller = once(&server);
    caller.post("/endpoints", json!({"url": "ftp://127.0.0.1/"})).expect_invalid("url");
    caller.post("/endpoints", json!({"url": URL})).expect(201);
    for (path, fields) in [
        ("/endpoints", json!({"url": URL, "paused": true})),
        ("/sources", json!({"name": "shop", "secret": "secret"})),
    ] {
        assert_eq!(caller.post(path, fields).expect(409)["code"], "idempotency_key_reused");
    }
    assert_eq!((server.list("/endpoints").len(), server.list("/sources").len()), (1, 0));
}

#[test]
fn no_other_key_or_tenant_gets_the_reply_with_its_secret() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let callers = [
        acme.new_key(json!({"scope": "manage"})),
        acme.new_portal_link(),
        server.for_tenant("acme"),
        server.for_tenant("default"),
        acme,
    ];
    let made =
        callers.map(|caller| once(&caller).post("/endpoints", json!({"url": URL})).expect(201));
    let secrets = std::collections::HashSet::<_>::from_iter(column(&made, "secret"));
    assert_eq!(secrets.len(), made.len());
    assert!(secrets.iter().all(|secret| !server.install.stores(secret)));
}

#[test]
fn a_reply_is_forgotten_after_a_day_or_with_its_tenant() {
    let server = Server::dev();
    server.new_tenant("acme");
    let make =
        || once(&server.for_tenant("acme")).post("/endpoints", json!({"url": URL})).expect(201);
    let first = make();
    query(&server, "UPDATE first_results SET created_at = created_at - 86400001");
    let second = make();
    assert_ne!(second["id"], first["id"]);
    assert_eq!(make(), second);

    server.delete("/tenants/acme").expect(204);
    assert_eq!(row_count(&server, "first_results"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn repeats_through_two_nodes_create_once() {
    let install = Install::postgres();
    let nodes = [(); 2].map(|()| install.start(&["--dev"]));
    for (path, fields) in each_kind().into_iter().chain([("/api/v1/app", json!({"name": "Acme"}))])
    {
        let replies = numbered_at_once(6, |number| {
            nodes[number % 2]
                .with_header("Idempotency-Key", path)
                .post(path, fields.clone())
                .expect(201)
        });
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    }
}
