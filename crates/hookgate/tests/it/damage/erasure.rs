//! What is erased must leave SQLite's files by the time of the reply.
//!
//! Payloads are encrypted, but the keys are in the same folder. So these tests follow the encrypted bytes.

use std::collections::HashSet;

use super::*;

/// Some bytes from the middle of an encrypted value, by which it can be found in a file.
type Trace = [u8; 16];

/// Those of every value in every table that is long enough to be an encrypted one.
fn traces(server: &Server) -> HashSet<Trace> {
    let mut all = HashSet::new();
    for table in tables(server) {
        for name in query(server, &format!("SELECT name FROM pragma_table_info('{table}')")) {
            let sql = format!(
                r#"SELECT substr("{name}", 17, 16) FROM {table} WHERE typeof("{name}") = 'blob' AND length("{name}") > 32"#
            );
            all.extend(
                query(server, &sql)
                    .iter()
                    .map(|it| Trace::try_from(hex::decode(it).unwrap()).unwrap()),
            );
        }
    }
    all
}

fn count_in_files(server: &Server, traces: &HashSet<Trace>) -> usize {
    // Most places are passed over by their first two bytes, which keeps a debug build quick.
    let start = |bytes: &[u8]| usize::from(bytes[0]) << 8 | usize::from(bytes[1]);
    let mut starts = vec![false; 1 << 16];
    traces.iter().for_each(|trace| starts[start(trace)] = true);
    let files = server.install.sqlite_files();
    let places = files.windows(16).filter(|it| starts[start(it)]);
    HashSet::<&Trace>::from_iter(places.filter_map(|it| traces.get(it))).len()
}

/// Asserts that `erase` removes at least so many values, and that none of them is in a file then.
#[track_caller]
fn assert_overwrites(server: &Server, at_least: usize, erase: impl FnOnce()) {
    let before = traces(server);
    erase();
    let erased = &before - &traces(server);
    assert_eq!(count_in_files(server, &erased), 0);
    assert!(erased.len() >= at_least, "{}", erased.len());
    assert!(count_in_files(server, &before) > 0, "what was kept must be found");
}

#[test]
fn an_erased_message_or_payload_is_overwritten() {
    let server = Install::sqlite().start(&[]);
    // Within one page, and over several.
    for (length, part) in [(20, ""), (60_000, ""), (20, "/payload")] {
        publish_many(&server, 100, json!("kept"));
        let message = server.publish("a.b", json!(noise(length)));
        publish_many(&server, 100, json!("kept"));
        let path = format!("/messages/{}{part}", text(&message["id"]));
        assert_overwrites(&server, 1, || drop(server.delete(&path).expect(204)));
    }
}

#[test]
fn an_erased_tenant_is_overwritten() {
    let server = Install::sqlite().start(&[]);
    let acme = server.new_tenant("acme");
    let source = acme.source("hush");
    for round in 0..30 {
        publish_many(&acme, 20, json!(noise(round * 40 + 20)));
        publish_many(&server, 20, json!("kept"));
        acme.receive(source, "hush", &event(&format!("confidential-{round}"))).expect(201);
    }
    assert_overwrites(&server, 600, || drop(server.delete("/tenants/acme").expect(204)));
    assert!(!server.install.stores("confidential"));
}

#[test]
fn an_erased_event_person_endpoint_or_source_is_overwritten() {
    let server = Install::sqlite().start(&["--dev"]);
    let receiver = Receiver::scripted(|_| Answer::Full(200, String::new(), noise(100).into()));
    let source = server.source("hush");
    server.endpoint(&receiver.url, json!({"id": "e"}));
    for person in ["ann@example.test", "kept"] {
        publish_many(&server, 5, json!(person));
    }
    let events = ["1", "2"].map(|id| server.receive(source, "hush", &event(id)).expect(201));
    server.await_list("/deliveries?status=succeeded", 10);

    assert_overwrites(&server, 10, || {
        server.await_task(
            &server.post("/erasures", json!({"containing": "ann@example.test"})).expect(202),
        );
    });
    for (path, at_least) in [
        (format!("/events/{}", events[0]["id"]), 1),
        ("/endpoints/e?erase=true".into(), 5),
        (format!("/sources/{source}?erase=true"), 2),
    ] {
        assert_overwrites(&server, at_least, || drop(server.delete(&path).expect(204)));
    }
}

#[test]
fn an_erasure_during_a_long_read_is_overwritten_after_it_on_a_busy_server() {
    let server = Install::sqlite().start(&[]);
    let message = server.publish("a.b", json!("confidential"));
    let (before, reader) = (traces(&server), open_sqlite(&server));
    reader.execute_batch("BEGIN; SELECT count(*) FROM messages").unwrap();
    server.delete(&format!("/messages/{}", text(&message["id"]))).expect(204);
    let erased = &before - &traces(&server);
    assert!(count_in_files(&server, &erased) > 0);
    drop(reader);
    wait_until("it is overwritten", || {
        server.publish("a.b", json!({}));
        count_in_files(&server, &erased) == 0
    });
}
