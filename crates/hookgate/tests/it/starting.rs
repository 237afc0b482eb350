//! What the server says and refuses at start, and changing its master key.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Stdio, time::Duration};

use serde_json::{Value, json};

use crate::support::*;

const OTHER_KEY: &str = "ffeeddccbbaa99887766554433221100ffeeddccbbaa99887766554433221100";

#[track_caller]
fn assert_says(output: &str, words: &str) {
    assert!(output.contains(words), "no {words:?} in {output}");
}

/// Gives the installation an endpoint and a source, each with a secret, and stops it.
fn with_secrets(install: Install, receiver: &Receiver) -> Install {
    let mut server = install.start(&["--dev"]);
    server.endpoint(&receiver.url, json!({"secret": "out", "headers": {"X-Key": "kept"}}));
    server.source("in");
    assert!(server.terminate().success());
    install
}

#[track_caller]
fn assert_secrets_work(mut server: Server, receiver: &Receiver) {
    server.await_status(&server.publish_one(), "succeeded");
    let seen = receiver.seen().pop().unwrap();
    assert!(seen.is_signed_with("out") && seen.header("x-key") == Some("kept"));
    assert!(server.receive(1, "in", &event("1")).status < 300);
    assert!(server.terminate().success());
}

#[test]
fn health_readiness_and_the_description_need_no_key() {
    let server = Server::dev();
    let stranger = server.with_key("");
    for path in ["/healthz", "/readyz"] {
        assert_eq!(stranger.get(path).expect(200), json!({"status": "ok"}));
    }
    assert_eq!(stranger.get("/").header("location"), Some("ui"));
    let description = stranger.get("/openapi.json");
    for reference in description.text().split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(description.json.pointer(pointer).is_some(), "{pointer}");
    }
    assert!(text(&description.expect(200)["openapi"]).starts_with("3."));
}

#[test]
fn it_says_where_its_key_and_data_are_and_keeps_them_from_other_users() {
    let install = Install::sqlite();
    let is_private = |path| fs::metadata(path).unwrap().permissions().mode() & 0o077 == 0;
    let server = install.start(&["--dev"]);
    wait_until("it has said all", || server.log().contains("hookgate demo"));
    for words in ["./hookgate-data/admin.key", "--dev is on", "curl"] {
        assert_says(&server.log(), words);
    }
    assert!(is_private(install.data_dir()));
    let key = server.key.clone();
    assert_eq!(server.kill().start(&[]).key, key);

    // In a folder that somebody else made, the files must protect themselves.
    let install = Install::sqlite();
    fs::create_dir(install.data_dir()).unwrap();
    fs::set_permissions(install.data_dir(), fs::Permissions::from_mode(0o755)).unwrap();
    let _server = install.start(&[]);
    for name in ["admin.key", "master.key", "hookgate.db", "hookgate.db-wal", "hookgate.db-shm"] {
        assert!(is_private(install.data_dir().join(name)), "{name}");
    }
}

#[test]
fn json_logs_are_one_object_a_line() {
    let mut server = Server::dev_with(&["--log-format", "JSON", "--log-level", "debug"]);
    let problem = server.get("/nowhere").expect(404);
    assert!(server.terminate().success());
    let lines: Vec<Value> =
        server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()));
    let request = lines.iter().find(|line| line["request_id"] == problem["request_id"]).unwrap();
    assert_includes(request, json!({"method": "GET", "path": "/nowhere", "status": 404}));
}

#[test]
fn a_given_admin_key_replaces_the_one_before_and_a_flag_wins_over_its_variable() {
    let server = Server::dev();
    let (old_key, install) = (server.key.clone(), server.kill());
    let mut command = install.command(&["serve", "--admin-key", "the-key-of-the-flag"]);
    let server = install.run(command.env("HOOKGATE_ADMIN_KEY", "the-key-of-the-variable"));
    for (key, status) in
        [("the-key-of-the-flag", 200), ("the-key-of-the-variable", 401), (&old_key, 401)]
    {
        server.with_key(key).get("/tenants").expect(status);
    }
}

#[test]
fn a_setting_that_cannot_work_is_refused_with_its_cause() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let database = format!("postgres://ann:hush@{address}/db");
    for (flags, words) in [
        (&["--listen", &address][..], "cannot listen on"),
        (&["--master-key", "hush"], "64 hex digits"),
        (&["--retention", "soon"], "--retention"),
        (&["--egress-allow", "office"], "--egress-allow"),
        (&["--ca-file", "missing.pem"], "missing.pem"),
        (&["--egress-proxy", &database], "proxy"),
        (&["--default-retry", "eager"], "patient"),
        (&["--header-prefix", "X Acme"], "--header-prefix"),
        (&["--max-batch", "0"], "--max-batch"),
        (&["--database-url", &database], "--admin-key and --master-key"),
        (&["--database-url", &database, "--admin-key", ADMIN_KEY], "--master-key"),
        (&["--database-url", &database, "--master-key", MASTER_KEY], "--admin-key"),
    ] {
        let refusal = Install::sqlite().refusal(flags);
        assert_says(&refusal, words);
        assert!(!refusal.contains("hush"), "{refusal}");
    }
}

#[test]
fn a_second_server_on_a_data_folder_is_refused_and_does_the_first_no_harm() {
    let server = Install::sqlite().start(&[]);
    assert_says(&server.install.refusal(&[]), "already using the data folder");
    server.publish("invoice.paid", json!({}));
}

#[test]
fn a_database_from_a_newer_version_is_refused() {
    let server = Server::dev();
    query(&server, "INSERT INTO migrations VALUES (999)");
    assert_says(&server.kill().refusal(&[]), "newer version");
}

#[test]
fn a_wrong_or_lost_master_key_is_refused_and_harms_nothing() {
    let receiver = Receiver::answering(200);
    let install = with_secrets(Install::new(), &receiver);
    assert_says(&install.refusal(&["--master-key", OTHER_KEY]), "wrong master key");
    if install.database.is_none() {
        let (file, elsewhere) = (install.data_dir().join("master.key"), install.path("moved"));
        fs::rename(&file, &elsewhere).unwrap();
        assert_says(&install.refusal(&[]), "restore that file");
        fs::rename(elsewhere, file).unwrap();
    }
    assert_secrets_work(install.start(&["--dev"]), &receiver);
}

#[test]
fn rotating_the_master_key_keeps_every_secret_and_ends_the_old_key() {
    let receiver = Receiver::answering(200);
    let install = with_secrets(Install::new(), &receiver);
    let old =
        fs::read_to_string(install.data_dir().join("master.key")).unwrap_or(MASTER_KEY.into());
    let rotate = || {
        let flags = ["rotate-master-key", "--master-key", &old, "--new-master-key", OTHER_KEY];
        install.command(&flags).output().unwrap().status.success()
    };
    let running = install.start(&["--dev"]);
    assert!(!rotate());
    assert_secrets_work(running, &receiver);

    assert!(rotate() && rotate());
    assert_says(&install.refusal(&["--master-key", &old]), "wrong master key");
    assert_secrets_work(install.start(&["--dev", "--master-key", OTHER_KEY]), &receiver);
}

#[test]
fn an_interrupted_rotation_of_the_data_folders_key_loses_nothing() {
    let receiver = Receiver::answering(200);
    let install = with_secrets(Install::sqlite(), &receiver);
    let [current, next] =
        ["master.key", "master.key.new"].map(|name| install.data_dir().join(name));
    let rotation =
        || install.command(&["rotate-master-key"]).stdout(Stdio::null()).spawn().unwrap();

    // Before its transaction has committed.
    fs::write(&next, OTHER_KEY).unwrap();
    assert_secrets_work(install.start(&["--dev"]), &receiver);

    // After that, and before the new file has its name.
    let old = fs::read(&current).unwrap();
    assert!(rotation().wait().unwrap().success());
    assert_ne!(fs::read(&current).unwrap(), old);
    fs::rename(&current, &next).unwrap();
    fs::write(&current, old).unwrap();
    assert_secrets_work(install.start(&["--dev"]), &receiver);

    for millis in (0..60).step_by(3) {
        let mut child = rotation();
        std::thread::sleep(Duration::from_millis(millis));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert_secrets_work(install.start(&["--dev"]), &receiver);
}
