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

/// A server on a real disk of 48 MiB, which only it can see, and the path by which the test can.
fn start_on_small_disk(flags: &str) -> (Server, std::path::PathBuf) {
    let install = Install::sqlite();
    let folder = install.data_dir();
    std::fs::create_dir(&folder).unwrap();
    let script = format!(
        r#"mount -t tmpfs -o size=48m,mode=700 none "$1" && exec "$0" serve --dev {flags}"#
    );
    let mut shell = Command::new("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(binary()).arg(&folder);
    let server = install.run(install.configure(&mut shell).env("HOOKGATE_ADMIN_KEY", ADMIN_KEY));
    let folder = format!("/proc/{}/root{}", server.pid(), folder.display()).into();
    (server, folder)
}

/// Publishes until it is refused, and then lets another program take what room is left.
fn fill_disk(api: &Api, folder: &std::path::Path) {
    let batch = json!({"messages": vec![json!({"event_type": "a", "data": noise(10_000)}); 50]});
    let mut replies = std::iter::repeat_with(|| api.post("/messages/batch", batch.clone()).status);
    assert_eq!(replies.find(|status| *status != 202), Some(503));
    let error = std::fs::write(folder.join("other"), vec![1; 48 << 20]).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
}

fn await_room(server: &Server, folder: &std::path::Path) {
    wait_until("the database has shrunk", || {
        folder.join("hookgate.db").metadata().unwrap().len() < 4 << 20
    });
    wait_until("it is ready", || server.get("/readyz").status == 200);
    server.publish("a", json!(noise(1 << 20)));
}

#[test]
#[ignore = "needs user namespaces"]
fn on_a_full_disk_messages_and_tenants_can_be_erased() {
    let (server, folder) = start_on_small_disk("");
    let (message, acme) = (server.publish("a", json!({})), server.new_tenant("acme"));
    fill_disk(&acme, &folder);
    server.delete(&format!("/messages/{}", text(&message["id"]))).expect(204);
    server.delete("/tenants/acme").expect(204);
    await_room(&server, &folder);
}

#[test]
#[ignore = "needs user namespaces"]
fn on_a_full_disk_retention_goes_on() {
    let (server, folder) = start_on_small_disk("--retention 10s");
    fill_disk(&server, &folder);
    wait_until("all have expired", || server.get("/messages?limit=1").json["count"] == 0);
    await_room(&server, &folder);
}
