//! One tenant has only a share of the memory for bodies and replies, and of the connections.

use std::{process::Command, thread, time::Duration};

use super::*;

fn large(bytes: usize) -> Value {
    json!({"event_type": "a", "data": "x".repeat(bytes)})
}

/// Returns when the first has been refused, which shows that the others hold or await the share.
fn stall_uploads(api: &Api, path: &str, length: usize) -> Vec<Upload> {
    let stall = |_| {
        let mut upload = Upload::begin(api, path, &format!("Content-Length: {length}"));
        upload.send(" ".repeat(length - 1)).unwrap();
        upload
    };
    let uploads = Vec::from_iter((0..40).map(stall));
    wait_until("one is refused", || uploads.iter().any(Upload::has_reply));
    uploads
}

/// A listener then has room for 96 connections, and 12 requests of a tenant may wait for memory.
fn with_few_files(flags: &str) -> Server {
    let (install, mut command) = (Install::new(), Command::new("sh"));
    let script = format!(r#"ulimit -n 256 && exec "$0" serve --dev --header-timeout 1h {flags}"#);
    install.run(install.configure(&mut command).args(["-c", &script]).arg(binary()))
}

#[test]
fn stalled_uploads_hold_up_only_their_own_tenant_or_portal() {
    let (server, receiver) = (with_few_files("--body-memory 512KiB"), Receiver::answering(200));
    let busy = server.new_tenant("busy").new_key(json!({"scope": "manage"}));
    let test = format!("/endpoints/{}/test", busy.endpoint(&receiver.url, json!({})));

    let uploads = stall_uploads(&busy.new_portal_link(), &test, 30_000);
    busy.post("/messages", large(90_000)).expect(202);
    drop(uploads);

    let mut uploads = stall_uploads(&busy, "/messages", 30_000);
    let refusal = uploads.iter_mut().find(|it| it.has_reply()).unwrap().next_reply();
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("retry-after"), "{refusal}");
    server.post("/messages", large(300_000)).expect(202);
    busy.post("/messages", message()).expect(202);
}

#[test]
fn bodies_beyond_a_tenants_share_wait_their_turn() {
    let server = Server::dev_with(&["--body-memory", "1MiB"]);
    at_once(8, || server.post("/messages", large(200_000)).expect(202));

    let body = large(200_000).to_string();
    let mut chunked = Upload::begin(&server, "/messages", "Transfer-Encoding: chunked");
    chunked.send(format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len())).unwrap();
    assert!(chunked.next_reply().starts_with("HTTP/1.1 202"));
}

#[test]
fn a_reply_that_is_not_read_in_time_is_cut_off_and_gives_its_memory_back() {
    let server = Server::dev_with(&["--body-timeout", "3s", "--reply-memory", "4MiB"]);
    let source = server.source("secret");
    // More than the system's buffers for a socket hold.
    let body = event("1") + &" ".repeat(16 << 20);
    wait_until("it is stored", || {
        server.try_receive(source, "secret", &body).is_some_and(|it| it.status < 300)
    });

    let unread = Upload::ask(&server, "/events/1/body");
    wait_until("the reply begins", || unread.has_reply());
    wait_until("the share is free", || server.get("/sources").status == 200);
    assert!(unread.reply().len() < body.len());
}

/// Connections that have each had a reply, the longest idle first.
fn idle_connections(api: &Api, count: usize) -> Vec<Upload> {
    let open = |_| {
        let mut connection = Upload::ask(api, "/endpoints");
        assert!(connection.next_reply().starts_with("HTTP/1.1 200"));
        connection
    };
    (0..count).map(open).collect()
}

#[test]
fn at_the_limit_the_longest_idle_connection_makes_room() {
    let server = with_few_files("");
    let mut oldest = idle_connections(&server, 1);
    thread::sleep(Duration::from_millis(200));
    let mut silent = Vec::from_iter((0..120).map(|_| Upload::connect(&server)));
    server.post("/messages", message()).expect(202);

    assert_eq!(oldest.remove(0).reply(), "");
    silent[119].ask_again(&server, "/endpoints");
    assert!(silent[119].next_reply().starts_with("HTTP/1.1 200"));
}

#[test]
fn a_tenant_over_its_share_of_the_connections_loses_its_own_first() {
    let server = with_few_files("");
    let busy = server.new_tenant("busy").new_portal_link();
    let mut quiet = idle_connections(&server, 5);
    let mut many = idle_connections(&busy, 80);
    // A connection that has only just been used is never closed.
    thread::sleep(Duration::from_millis(200));
    let _more = idle_connections(&busy, 30);

    assert_eq!(many.remove(0).reply(), "");
    for connection in &mut quiet {
        connection.ask_again(&server, "/endpoints");
        assert!(connection.next_reply().starts_with("HTTP/1.1 200"));
    }
}
