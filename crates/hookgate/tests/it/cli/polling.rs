use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use serde_json::json;

use super::shell::{SECRET, Shell, assert_has, eventually, text};

/// Makes a poll endpoint, and returns the start of its worker's command.
fn worker(shell: &Shell, flags: &str) -> String {
    let endpoint = shell.json(&format!("endpoints create --kind poll {flags}"));
    format!("poll --key {}", text(&endpoint["token"]))
}

#[test]
fn the_command_gets_each_body_as_it_came() {
    let shell = Shell::new();
    let _server = shell.serve();
    shell.ok(&format!("sources create shop --provider github --secret {SECRET}"));
    let (messages, events) = (worker(&shell, "--ordered"), worker(&shell, "--source 1"));
    shell.ok(r#"send a.b '{"z": 123456789012345678901,  "a": "\u00e9"}'"#);
    shell.ok(r#"send c.d '"text"'"#);
    shell.write("body", "{\"zen\":  \"é\"}\r\n");
    shell.ok(&format!("trigger 1 --secret {SECRET} --event-type push --body @body"));

    let print = r#"--drain -- sh -c 'echo "$HOOKGATE_EVENT_TYPE/$HOOKGATE_SOURCE_ID"; cat'"#;
    let expected = "a.b/\n{\"z\": 123456789012345678901,  \"a\": \"\\u00e9\"}c.d/\n\"text\"";
    assert_eq!(shell.ok(&format!("{messages} {print}")), expected);
    assert_eq!(shell.ok(&format!("{events} {print}")), "push/1\n{\"zen\":  \"é\"}\r\n");
    assert_eq!(shell.list("deliveries list --status succeeded").len(), 3);
}

#[test]
fn a_command_that_fails_or_hangs_spends_an_attempt() {
    let shell = Shell::new();
    let _server = shell.serve();
    let poll = worker(&shell, "--retry-delays 0.1,0.1");
    let script = "case $HOOKGATE_ATTEMPT in 1) exit 3;; *) exec sleep 600;; esac";
    let running = shell.start(&format!("{poll} --lease 1 -- sh -c '{script}'"));
    shell.ok("send a.b");
    running.after("failed: exit status: 3");
    running.after("its lease of 1 s ran out");
    assert_eq!(shell.list_of(1, "deliveries list --status dead")[0]["attempt_count"], json!(3));
}

#[test]
fn a_signal_lets_the_running_commands_finish() {
    let shell = Shell::new();
    let _server = shell.serve();
    let script = "touch started.$HOOKGATE_EVENT_TYPE; until [ -e go ]; do sleep 0.05; done";
    let mut running =
        shell.start(&format!("{} --concurrency 3 -- sh -c '{script}'", worker(&shell, "")));
    for name in ["a", "b"] {
        shell.ok(&format!("send {name}"));
        eventually(
            || running.printed(),
            || shell.path(&format!("started.{name}")).exists().then_some(()),
        );
    }
    running.send("TERM");
    shell.write("go", "");
    assert!(running.wait().success());
    assert_eq!(shell.list("deliveries list --status succeeded").len(), 2);
}

#[test]
fn it_stops_at_a_mistake_that_every_delivery_would_meet() {
    let shell = Shell::new();
    let _server = shell.serve();
    let poll = worker(&shell, "--retry-delays 1h");
    assert_has(shell.fails("poll -- cat"), "poll endpoint");
    shell.ok("send a.b");
    shell.ok("send a.b");
    assert_has(shell.fails(&format!("{poll} -- ./absent")), "cannot run ./absent");
    shell.write("unexecutable", "cat");
    assert_has(shell.fails(&format!("{poll} -- ./unexecutable")), "cannot run ./unexecutable");
    // This shows only when it is started, and so costs one delivery an attempt.
    shell.ok("send a.b");
    for script in ["\0", "#!/bin/sh\r\ncat\r\n"] {
        shell.ok("send a.b");
        shell.write("broken", script);
        fs::set_permissions(shell.path("broken"), Permissions::from_mode(0o700)).unwrap();
        assert_has(shell.fails(&format!("{poll} --drain -- ./broken")), "a #! line");
    }
    assert_eq!(shell.ok(&format!("{poll} --drain -- cat")), "{}{}{}");
}
