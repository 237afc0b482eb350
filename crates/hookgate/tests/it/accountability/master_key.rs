//! The master key wraps the keys that encrypt payloads.

use super::*;

#[test]
fn changing_it_rewrites_no_payload_and_keeps_all_of_them_readable() {
    let (mut server, receiver) = (Server::dev(), echoing(400));
    let source = server.source("secret");
    server.endpoint(&receiver.url, json!({"id": "e", "envelope": false}));
    let create = |api: &Api| {
        api.with_header("Idempotency-Key", "once")
            .post("/endpoints", json!({"kind": "poll", "events": ["none"]}))
            .expect(201)
    };
    let (first, delivery) =
        (create(&server), text(&server.publish("a.b", json!("words"))["deliveries"][0]["id"]));
    server.receive(source, "secret", &event("1")).expect(201);
    let state = |server: &Server| {
        let stored = query(server, "SELECT data FROM message_payloads");
        (
            stored,
            server.await_status(&delivery, "dead"),
            server.list("/messages"),
            server.list("/events"),
        )
    };
    let before = state(&server);
    assert!(server.terminate().success());

    let (install, new) = (server.kill(), "ab".repeat(32));
    let old =
        std::fs::read_to_string(install.data_dir().join("master.key")).unwrap_or(MASTER_KEY.into());
    let rotate = ["rotate-master-key", "--master-key", &old, "--new-master-key", &new];
    assert!(install.command(&rotate).output().unwrap().status.success());
    assert!(install.refusal(&["--master-key", &old]).contains("master key"));

    let server = install.start(&["--dev", "--master-key", &new]);
    assert_eq!((state(&server), create(&server)), (before, first));
    assert_eq!(server.for_tenant("*").list("/audit?action=master_key.rotated").len(), 1);
    server.call("POST /dead-letters/replay").expect(202);
    assert_eq!(receiver.await_requests(2)[1].json(), "words");
}
