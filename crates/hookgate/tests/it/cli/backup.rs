use std::{fs, io::Write, os::unix::fs::PermissionsExt, process::Stdio, thread, time::Duration};

use super::shell::{Running, SECRET, Shell, assert_has, eventually};

#[test]
fn a_backup_of_a_busy_server_is_consistent_private_and_can_be_served() {
    let shell = Shell::on_sqlite();
    let (server, sink) = (shell.serve(), shell.sink(""));
    shell.ok(&format!("endpoints create {} --id app --secret {SECRET}", sink.url()));
    shell.ok("endpoints pause app");
    let mut send =
        Running::start(shell.command("send --file - --batch-size 3").stdin(Stdio::piped()));
    let mut pipe = send.child.stdin.take().unwrap();
    thread::spawn(move || {
        for n in 0..900 {
            writeln!(pipe, r#"{{"event_type": "a.b", "data": {n}}}"#).ok()?;
            thread::sleep(Duration::from_millis(5));
        }
        Some(())
    });
    let message = eventually(|| "a message".into(), || shell.list("messages list").pop());

    assert_has(shell.ok("backup backups/first"), "--data-dir backups/first");
    let key = shell.read("hookgate-data/admin.key");
    drop((send, server));
    fs::remove_dir_all(shell.path("hookgate-data")).unwrap();
    let mode = |name: &str| {
        fs::metadata(shell.path("backups/first").join(name)).unwrap().permissions().mode()
    };
    let modes = ["", "hookgate.db", "master.key", "admin.key"].map(|name| mode(name) & 0o777);
    assert_eq!(modes, [0o700, 0o600, 0o600, 0o600]);
    assert_eq!(fs::read_dir(shell.path("backups/first")).unwrap().count(), 3);

    fs::rename(shell.path("backups/first"), shell.path("hookgate-data")).unwrap();
    let _server = shell.serve();
    let count = shell.list(&format!("messages list --all --key {key}")).len();
    assert!(shell.list("messages list --all").contains(&message), "its id has changed");
    assert!(count > 0 && count.is_multiple_of(3), "{count} is not a number of whole batches");
    assert_eq!(shell.list("deliveries list --all --status pending").len(), count);
    shell.ok("endpoints resume app");
    assert!(sink.objects(count).iter().all(|request| request["signature_valid"] == true));
}

#[test]
fn a_backup_overwrites_nothing_and_invents_nothing() {
    let shell = Shell::on_sqlite();
    assert_has(shell.fails("backup copy"), "there is no hookgate.db");
    assert!(!shell.path("copy").exists() && !shell.path("hookgate-data").exists());

    shell.serve().signal("TERM");
    shell.ok("backup copy");
    assert_has(shell.fails("backup copy"), "not empty");
    assert_has(shell.fails("backup hookgate-data"), "not empty");
    let on_postgres =
        shell.command("backup other").env("HOOKGATE_DATABASE_URL", "postgres://").output();
    assert_has(String::from_utf8_lossy(&on_postgres.unwrap().stderr), "pg_dump");
}

#[test]
fn a_backup_says_which_keys_it_does_not_hold() {
    let shell = Shell::on_sqlite();
    let _server = shell.serve_with(&format!("--master-key {}", "ab".repeat(32)));
    assert_has(shell.ok("backup copy"), "pass the same --master-key");
}
