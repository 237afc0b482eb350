//! A script can harm nothing but its own delivery.

use super::*;

/// Statements, and words that the dead letter must have.
const FAULTY: &[(&str, &str)] = &[
    ("for (;;) {}", "time limit"),
    ("for (;;) try { for (;;) {} } catch {}", "time limit"),
    ("/^(a+)+$/.test('a'.repeat(60) + 'b')", "time limit"),
    ("Array.prototype.includes.call({length: 2 ** 53 - 1}, 1)", "time limit"),
    // The engine cannot interrupt these.
    ("Array.prototype.reverse.call({length: 2 ** 53 - 1})", "time limit"),
    ("'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')", "time limit"),
    ("w.payload = {toJSON() { for (;;) {} }}", "time limit"),
    ("throw {toString() { for (;;) {} }}", "time limit"),
    ("const all = []; for (;;) all.push(new Uint8Array(1 << 20))", "memory"),
    ("'x'.repeat(2 ** 29)", "memory"),
    ("const deeper = () => 1 + deeper(); deeper()", "depth"),
    ("JSON.parse('['.repeat(200000))", "depth"),
    ("throw new Error('my own\\0 words')", "my own"),
    ("return 42", "return the webhook"),
    ("return Promise.resolve(w)", "async"),
    ("delete w.payload", "payload"),
    ("w.payload = w", "circular"),
    ("w.payload = 'x'.repeat(3 << 20)", "too large"),
    ("w.method = 'CONNECT'", "method"),
    ("w.url = 'nonsense'", "url"),
    ("w.headers = 1", "headers"),
    ("w.headers['X-A'] = 'a\\r\\nX-Second: b'", "X-A"),
    ("w.headers['Content-Length'] = '1'", "Content-Length"),
    ("w.headers['X-NextPDF-Signature'] = 'forged'", "Signature"),
];

#[test]
fn each_faulty_script_makes_a_dead_letter_at_once_that_names_the_cause() {
    let limits =
        ["--transform-time", "200ms", "--transform-memory", "16MiB", "--max-publish-size", "1MiB"];
    let (server, receiver) = (Server::dev_with(&limits), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "e"}));
    for (statements, words) in FAULTY {
        let transform = script(&format!("if (w.payload === 'fail') {{ {statements} }}"));
        server.patch("/endpoints/e", json!({"transform": transform})).expect(200);
        let delivery = attempt(&server, r#""fail""#);
        let error = text(&delivery["last_error"]).to_lowercase();
        assert!(
            error.contains("transformation") && error.contains(&words.to_lowercase()),
            "{statements}: {error}"
        );
        assert_eq!(delivery["status"], "dead", "{statements}");
        assert_eq!(deliver(&server, &receiver, "1").text(), "1", "after {statements}");
    }
    assert_eq!(
        (receiver.count(), server.list("/dead-letters").len()),
        (FAULTY.len(), FAULTY.len())
    );
}

#[test]
fn only_the_webhook_that_ends_a_process_is_blamed_among_those_run_with_it() {
    let server = Server::dev_with(&["--transform-time", "100ms"]);
    let receiver = Receiver::answering(200);
    let hang = "if (w.payload === 7) Array.prototype.reverse.call({length: 2 ** 53 - 1})";
    server.endpoint(&receiver.url, json!({"id": "e", "paused": true, "transform": script(hang)}));

    let messages = Vec::from_iter((0..40).map(|it| json!({"event_type": "a.b", "data": it % 20})));
    server.post("/messages/batch", json!({"messages": messages})).expect(202);
    server.patch("/endpoints/e", json!({"paused": false})).expect(200);

    assert!(receiver.await_requests(38).iter().all(|seen| seen.text() != "7"));
    for letter in server.await_list("/dead-letters", 2) {
        assert!(text(&letter["last_error"]).contains("time limit"), "{letter}");
    }
}

#[test]
fn a_kept_request_is_erased_with_its_payload_and_with_its_message() {
    let (server, receiver) = transforming("");
    let [first, second] = ["1", "2"].map(|data| text(&attempt(&server, data)["message_id"]));
    let kept = || query(&server, "SELECT count(*) FROM attempt_requests");
    assert_eq!((receiver.count(), kept()), (2, vec!["2".into()]));
    server.delete(&format!("/messages/{first}/payload")).expect(204);
    assert_eq!(kept(), ["1"]);
    server.delete(&format!("/messages/{second}")).expect(204);
    assert_eq!(kept(), ["0"]);
}

#[test]
fn a_scripts_failures_do_not_count_against_the_receiver() {
    let (server, receiver) =
        (Server::dev_with(&["--breaker-failures", "2"]), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "e", "transform": script("throw 1")}));
    publish_many(&server, 10, json!({}));
    server.await_list("/dead-letters", 10);
    assert_eq!(query(&server, "SELECT failures FROM endpoints"), ["0"]);
}

#[test]
fn a_bystander_is_served_while_another_tenants_scripts_are_still_looping() {
    let server = Server::dev_with(&["--transform-time", "60s"]);
    let (receiver, hog) = (Receiver::answering(200), server.new_tenant("hog"));
    (0..20).for_each(|_| {
        drop(hog.endpoint(&receiver.url, json!({"transform": script("for (;;) {}")})))
    });
    publish_many(&hog, 50, json!({}));

    server.endpoint(&receiver.url, json!({"transform": script("w.payload += 1")}));
    for _ in 0..5 {
        assert_eq!(deliver(&server, &receiver, "1").text(), "2");
    }
    assert!(hog.list("/dead-letters").is_empty(), "the bystander waited for a script to end");
}

#[test]
fn nothing_carries_over_to_another_tenant_or_endpoint_even_with_the_same_script() {
    let (server, receiver) =
        (Server::dev_with(&["--transform-processes", "1"]), Receiver::answering(200));
    let transform = script(
        "const mine = w.payload; w.payload = [globalThis.left, Math.left, [].left];
         globalThis.left = Math.left = Array.prototype.left = mine",
    );
    for tenant in [server.new_tenant("first"), server.new_tenant("second")] {
        for _ in 0..2 {
            let id = tenant.endpoint(&receiver.url, json!({"transform": transform}));
            assert_eq!(deliver(&tenant, &receiver, "1").text(), "[null,null,null]");
            tenant.delete(&format!("/endpoints/{id}")).expect(204);
        }
        let preview =
            tenant.post("/transforms/test", json!({"transform": transform, "payload": 1}));
        assert_eq!(preview.expect(200)["body"], "[null,null,null]");
    }
}

#[test]
fn a_script_has_no_network_files_modules_or_timers() {
    let names = "['fetch', 'XMLHttpRequest', 'require', 'process', 'std', 'os', 'setTimeout']";
    let (server, receiver) =
        transforming(&format!("w.payload = {names}.filter(it => it in globalThis)"));
    assert_eq!(deliver(&server, &receiver, "1").text(), "[]");
}

#[test]
fn a_script_that_does_not_load_is_refused_when_it_is_saved() {
    let (server, receiver) =
        (Server::dev_with(&["--transform-time", "100ms"]), Receiver::answering(200));
    for transform in [
        "function handler(w) {",
        "const other = 1",
        "import 'os'; function handler(w) {}",
        "for (;;) {} function handler(w) {}",
        "function handler(w) {}\0",
        &"(".repeat(60_000),
        &script(&" ".repeat(70_000)),
    ] {
        let endpoint = json!({"url": receiver.url, "transform": transform});
        server.post("/endpoints", endpoint.clone()).expect_invalid("transform");
        server.put("/endpoints/e", endpoint).expect_invalid("transform");
    }
}
