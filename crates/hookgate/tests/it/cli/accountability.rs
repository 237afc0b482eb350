use serde_json::json;

use super::shell::{SECRET, Shell, assert_has, text};
use crate::support::{millis, now_millis};

#[test]
fn the_audit_log_names_the_key_that_made_a_change() {
    let shell = Shell::new();
    let _server = shell.serve();
    let key = shell.json("keys create --scope manage --name deploy");
    shell.ok("endpoints create http://127.0.0.1:9/ --id hook");
    shell.ok(&format!("endpoints update hook --description New --key {}", text(&key["key"])));

    assert_eq!(shell.list("audit list --target hook").len(), 2);
    let entry = shell.json(&format!("audit list --actor {}", text(&key["id"])));
    assert_eq!(entry["changes"]["description"], json!({"from": null, "to": "New"}));
    assert_has(shell.ok("audit list --action endpoint.updated --since 1h"), "deploy");
}

#[test]
fn a_support_key_is_made_to_expire() {
    let shell = Shell::new();
    let _server = shell.serve();
    let before = now_millis();
    let key = shell.json("keys create --scope support --expires 2d");
    assert_eq!((millis(&key["expires_at"]) - before + 1000) / 86_400_000, 2);
    assert_has(
        shell.fails(&format!("endpoints create http://127.0.0.1:9/ --key {}", text(&key["key"]))),
        "403",
    );
    shell.ok("keys create --scope read --expires 2099-01-01");
    assert_has(shell.ok("keys list"), "2099-01-01T00:00:00");
}

#[test]
fn a_person_an_event_and_a_source_are_erased() {
    let shell = Shell::new();
    let _server = shell.serve();
    shell.ok(r#"send a.b '["ann@example.com"]'"#);
    shell.ok(r#"send a.b '["bob@example.com"]'"#);
    shell.write("person", "ann@example.com\n");
    assert_has(shell.ok("erasures create --containing-file person --dry-run"), "Would erase 1 ");
    assert_has(shell.fails("erasures create --containing ann@example.com"), "--yes");
    assert_eq!(shell.list("messages list").len(), 2);
    assert_has(shell.ok("erasures create --containing ann@example.com --yes"), "Erased 1 ");
    assert_eq!(shell.json("messages list")["data"], json!(["bob@example.com"]));

    shell.ok(&format!("sources create Shop --slug shop --secret {SECRET}"));
    shell.ok(&format!("trigger 1 --secret {SECRET}"));
    shell.ok(&format!("events delete {}", shell.json("events list")["id"]));
    assert!(shell.list("events list").is_empty());
    assert_eq!(shell.list("sources list --slug shop").len(), 1);
    shell.ok("sources delete 1 --erase --yes");
    assert!(shell.list("sources list").is_empty());
}
