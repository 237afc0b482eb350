//! What is erased must leave SQLite's files by the time of the reply.

use super::*;

fn holds(server: &Server, words: &str) -> bool {
    let read = |name| fs::read(file(&server.install, name)).unwrap();
    String::from_utf8_lossy(&[DATABASE, LOG].map(read).concat()).contains(words)
}

#[test]
fn an_erased_message_is_overwritten() {
    let server = Install::sqlite().start(&[]);
    // Within one page, and over several.
    for repeats in [1, 5000] {
        publish_many(&server, 100, json!("kept"));
        let message = server.publish("a.b", json!("confidential ".repeat(repeats)));
        publish_many(&server, 100, json!("kept"));
        assert!(holds(&server, "confidential"));
        server.delete(&format!("/messages/{}", text(&message["id"]))).expect(204);
        assert!(!holds(&server, "confidential") && holds(&server, "kept"));
    }
}

#[test]
fn an_erased_tenant_is_overwritten() {
    let server = Install::sqlite().start(&[]);
    let acme = server.new_tenant("acme");
    let source = acme.source("hush");
    for round in 0..30 {
        publish_many(&acme, 20, json!("confidential ".repeat(round * 3 + 1)));
        publish_many(&server, 20, json!("kept"));
        acme.receive(source, "hush", &event(&format!("confidential-{round}"))).expect(201);
    }
    assert!(holds(&server, "confidential"));
    server.delete("/tenants/acme").expect(204);
    assert!(!holds(&server, "confidential") && holds(&server, "kept"));
}

#[test]
fn an_erasure_during_a_long_read_is_overwritten_after_it_on_a_busy_server() {
    let server = Install::sqlite().start(&[]);
    let message = server.publish("a.b", json!("confidential"));
    let reader = open_sqlite(&server);
    reader.execute_batch("BEGIN; SELECT count(*) FROM messages").unwrap();
    server.delete(&format!("/messages/{}", text(&message["id"]))).expect(204);
    drop(reader);
    wait_until("it is overwritten", || {
        server.publish("a.b", json!({}));
        !holds(&server, "confidential")
    });
}
