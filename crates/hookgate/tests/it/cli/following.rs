//! `listen` and `tail`.

use serde_json::Value;

use super::shell::{Running, SECRET, Shell, assert_has, eventually, text};

fn body(n: u32) -> String {
    format!("{{\"n\": {n},\r\n \"é\": 1.50}}")
}

fn receive(shell: &Shell, source: u32, n: u32) {
    shell.ok(&format!("trigger {source} --secret hush --event-type push --body '{}'", body(n)));
}

fn bodies(app: &Running, count: usize) -> Vec<String> {
    app.objects(count).iter().map(|request| text(&request["body"]).to_owned()).collect()
}

fn with_two_sources() -> (Shell, Running) {
    let shell = Shell::new();
    let server = shell.serve();
    (0..2).for_each(|_| _ = shell.ok("sources create repo --provider github --secret hush"));
    (shell, server)
}

#[test]
fn listen_posts_new_events_exactly_and_prints_the_local_reply() {
    let (shell, _server) = with_two_sources();
    let app = shell.start("sink --listen 127.0.0.1:0 --json --fail 418 --times 1");
    let key = shell.json("keys create --scope read")["key"].clone();
    receive(&shell, 1, 0);
    let listen = shell.start(&format!("listen 1 --to {}/in --key {}", app.url(), text(&key)));
    listen.after("Ctrl-C");
    [(1, 1), (2, 9), (1, 2)].into_iter().for_each(|(source, n)| receive(&shell, source, n));

    assert_eq!(bodies(&app, 2), [body(1), body(2)]);
    let headers = &app.objects(2)[0]["headers"];
    assert_eq!(
        [&headers["x-github-event"], &headers["content-type"]],
        ["push", "application/json"]
    );
    assert_eq!([&headers["authorization"], &headers["x-hub-signature-256"]], [&Value::Null; 2]);
    assert_has(listen.after("push -> 418"), "the sink was told to fail");
    listen.after("push -> 200 OK");

    shell.ok(&format!("keys delete {}", text(&shell.json("keys list")["id"])));
    let mut listen = listen;
    assert_eq!(listen.wait().code(), Some(1));
    assert_has(listen.printed(), "--after 4.");
}

#[test]
fn listen_leaves_no_gap_when_the_gateway_the_app_or_itself_restarts() {
    let (shell, mut server) = with_two_sources();
    let mut app = shell.start("sink --listen 127.0.0.1:0 --json");
    let [gateway_address, app_address] = [&server, &app].map(|it| it.url().replace("http://", ""));
    let command = format!("listen 1 --json --to {}", app.url());
    let mut listen = shell.start(&command);
    listen.after("Ctrl-C");
    receive(&shell, 1, 1);
    listen.objects(1);

    // The second event arrives at another port, so while `listen` is cut off.
    server.signal("KILL");
    listen.after("Lost the gateway");
    let mut elsewhere = shell.serve();
    receive(&shell, 1, 2);
    elsewhere.signal("TERM");
    let _server = shell.serve_with(&format!("--listen {gateway_address}"));
    listen.objects(2);
    assert_eq!(bodies(&app, 2), [body(1), body(2)]);

    app.signal("KILL");
    receive(&shell, 1, 3);
    listen.after("Waiting for the local server");
    let app = shell.start(&format!("sink --listen {app_address} --json"));
    listen.objects(3);

    assert!(listen.signal("INT").success());
    receive(&shell, 1, 4);
    let after = listen.after("pass --after");
    let _listen = shell.start(&format!("{command} --after {}", after.trim_end_matches('.')));
    assert_eq!(bodies(&app, 2), [body(3), body(4)]);
}

#[test]
fn tail_follows_a_delivery_to_its_end_even_behind_newer_ones() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    for id in ["early", "crowd"] {
        shell.ok(&format!(
            "endpoints create {} --id {id} --events {id} --secret {SECRET}",
            sink.url()
        ));
    }
    shell.ok("endpoints pause early");
    let tail = shell.start("tail");
    tail.after("Watching");
    shell.ok("send early");
    tail.after("pending    early -> early");

    shell.write("in.jsonl", "{\"event_type\": \"crowd\", \"data\": 1}\n".repeat(250));
    shell.ok("send --file in.jsonl");
    tail.after("some were skipped");
    shell.ok("endpoints resume early");
    assert_eq!(tail.after("succeeded  early -> early"), "attempt 1: 200");
    assert_eq!(tail.printed().matches("-> early").count(), 2);
}

#[test]
fn tail_shows_one_sources_events() {
    let (shell, _server) = with_two_sources();
    receive(&shell, 2, 1);
    let tail = shell.start("tail --source 2 --json");
    tail.after("Watching");
    receive(&shell, 1, 2);
    receive(&shell, 2, 3);
    let ids = || Vec::from_iter(tail.objects(2).iter().map(|event| event["id"].clone()));
    eventually(|| tail.printed(), || (ids() == [1, 3]).then_some(()));
}
