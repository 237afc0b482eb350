//! A disk with no room, played by a limit on the size of the server's files, its log included.

use std::process::Command;

use super::*;

fn start_limitable() -> Server {
    let install = Install::sqlite();
    let mut shell = Command::new("sh");
    // A write past the limit then fails, as on a full disk, rather than end the process.
    shell.args(["-c", r#"trap '' XFSZ; exec "$0" serve --dev"#]).arg(binary());
    install.run(install.configure(&mut shell))
}

fn limit_files(server: &Server, bytes: u64) {
    let limits = Some((bytes, rlimit::INFINITY));
    rlimit::prlimit(server.pid() as i32, rlimit::Resource::FSIZE, limits, None).unwrap();
}

#[test]
fn a_full_disk_gives_503_until_there_is_room_and_loses_nothing() {
    let server = start_limitable();
    let (source, traffic) = (server.source("secret"), Traffic::start([&server]));
    traffic.flows_for(20);

    limit_files(&server, 0);
    for refused in [
        server.post("/messages", json!({"event_type": "invoice.paid", "data": {}})),
        server.receive(source, "secret", r#"{"event_id": 1, "event_type": "order.paid"}"#),
        server.post("/tenants", json!({"id": "acme"})),
        server.get("/readyz"),
    ] {
        assert!(refused.header("retry-after").is_some(), "{}", refused.text());
        refused.expect(503);
    }
    server.get("/healthz").expect(200);
    assert!(server.list("/messages?event_type=invoice.paid").is_empty());

    limit_files(&server, rlimit::INFINITY);
    traffic.flows_for(20);
    server.get("/readyz").expect(200);
    assert_eq!(traffic.finish("a full disk"), 0);
}

#[test]
fn a_server_that_nobody_calls_finds_out_that_there_is_room_again() {
    let server = start_limitable();
    limit_files(&server, 0);
    server.post("/messages", json!({"event_type": "invoice.paid", "data": {}})).expect(503);
    server.get("/readyz").expect(503);
    limit_files(&server, rlimit::INFINITY);
    wait_until("it is ready", || server.get("/readyz").status == 200);
}
