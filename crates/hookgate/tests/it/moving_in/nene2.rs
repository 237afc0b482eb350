//! `hookgate import nene2`.

use std::ops::RangeInclusive;

use super::*;

const IMPORT: &str = "import nene2 old.db";

/// A database with the sources 1 and 8, whose secret is `secret`.
fn old_database(server: &Server) -> rusqlite::Connection {
    let database = rusqlite::Connection::open(server.install.path("old.db")).unwrap();
    let schema = "PRAGMA synchronous = OFF;
        CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT, secret TEXT, active INTEGER, created_at TEXT);
        CREATE TABLE webhook_events (id INTEGER PRIMARY KEY, source_id INTEGER, event_id TEXT, event_type TEXT, payload TEXT, received_at TEXT);
        INSERT INTO sources VALUES (1, 'shop', 'secret', 1, '2020-01-01 00:00:00'), (8, 'bank', 'secret', 1, NULL)";
    database.execute_batch(schema).unwrap();
    database
}

/// Events of source 8 with these ids, each so many minutes after 2021 began.
fn add_events(database: &rusqlite::Connection, ids: RangeInclusive<i64>) {
    let sql = "WITH RECURSIVE ids (n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM ids WHERE n < ?2)
               INSERT INTO webhook_events SELECT n, 8, 'e' || n, 'order.made', json_object('n', n),
                   datetime('2021-01-01', n || ' minutes') FROM ids";
    database.execute(sql, [*ids.start(), *ids.end()]).unwrap();
}

fn ids(server: &Server, query: &str) -> Vec<i64> {
    let events = server.list(&format!("/events?limit=1000&{query}"));
    events.iter().map(|event| event["id"].as_i64().unwrap()).collect()
}

#[test]
fn events_keep_their_ids_and_times_and_only_an_earlier_backfill_forwards_them() {
    let (server, consumer) = (Server::dev(), Receiver::answering(200));
    add_events(&old_database(&server), 1..=2500);
    let before = a_moment();
    run(&server, &format!("{IMPORT} --dry-run")).counts(&[[2, 0, 0], [2500, 0, 0]]);
    assert_eq!(row_count(&server, "sources") + row_count(&server, "reserved_event_ids"), 0);
    run(&server, IMPORT).counts(&[[2, 0, 0], [2500, 0, 0]]);

    let fields = json!({"event_id": "e60", "payload": r#"{"n":60}"#, "received_at": "2021-01-01T01:00:00.000Z", "imported": true});
    assert_includes(&server.get("/events/60").expect(200), fields);
    assert_eq!(server.receive(8, "secret", &event("e60")).expect(200)["id"], 60);
    assert_eq!(server.receive(8, "secret", &event("new")).expect(201)["id"], 1_002_501);
    assert_eq!(ids(&server, &format!("since={before}")), [1_002_501]);
    assert_eq!(ids(&server, "since=2021-01-02T17:39:00Z&order=desc"), [1_002_501, 2500, 2499]);
    assert_eq!(ids(&server, "source_id=8&until=2021-01-01T00:03:00Z"), [1, 2]);
    assert_eq!(column(&server.list("/sources?until=2021-01-01"), "name"), ["shop"]);

    let endpoint = server.endpoint(&consumer.url, json!({"source_id": 8}));
    let backfill = |since: &str| {
        server.post(&format!("/endpoints/{endpoint}/backfill"), json!({"since": since})).json["count"].clone()
    };
    assert_eq!((backfill("2022-01-01"), backfill("2021-01-02T17:39:00Z")), (json!(1), json!(2)));
    consumer.await_requests(3);
}

#[test]
fn retention_counts_from_the_import() {
    let server = Server::dev_with(&["--retention", "1d"]);
    add_events(&old_database(&server), 1..=3);
    run(&server, IMPORT).counts(&[[2, 0, 0], [3, 0, 0]]);
    server.publish("a", json!({}));
    query(&server, "UPDATE messages SET created_at = 1 RETURNING id");

    let server = server.kill().start(&["--retention", "1d"]);
    wait_until("retention has run", || {
        query(&server, "SELECT status FROM tasks WHERE kind = 'retention'") == ["finished"]
    });
    assert_eq!((row_count(&server, "messages"), ids(&server, "")), (0, vec![1, 2, 3]));
}

#[test]
fn a_killed_import_ends_the_same_when_it_is_run_again_and_live_events_take_none_of_its_ids() {
    let server = Server::dev();
    add_events(&old_database(&server), 1..=20_000);
    let mut import = command(&server, IMPORT).stdout(std::process::Stdio::null()).spawn().unwrap();
    wait_until("it has begun", || server.get("/events/1").status == 200);
    import.kill().and_then(|()| import.wait()).unwrap();
    assert_eq!(server.receive(8, "secret", &event("live")).expect(201)["id"], 1_020_001);

    let server = server.kill().start(&[]);
    let again = run(&server, IMPORT);
    assert!(again.succeeded && again.tallies[1]["renumbered"] == 0, "{}", again.remarks);
    let sql = "SELECT count(*) FROM events WHERE event_id = 'e' || id";
    assert_eq!((query(&server, sql), row_count(&server, "events")), (vec!["20000".into()], 20_001));
}

#[test]
fn a_later_run_brings_the_payloads_and_the_new_events_and_renumbers_where_it_must() {
    let server = Server::dev();
    let database = old_database(&server);
    server.post("/sources", json!({"id": 50, "name": "a", "secret": "secret"})).expect(201);
    assert_eq!(server.receive(50, "secret", &event("earlier")).expect(201)["id"], 1);
    add_events(&database, 1..=3);
    let keys = run(&server, &format!("{IMPORT} --keys-only")).counts(&[[2, 0, 0], [3, 0, 0]]);
    assert_eq!((&keys.tallies[1]["renumbered"], ids(&server, "")), (&json!(1), vec![1]));
    assert_eq!(server.receive(8, "secret", &event("e2")).expect(200)["id"], 2);
    server.receive(8, "secret", &event("e6")).expect(201);

    add_events(&database, 4..=6);
    run(&server, IMPORT).counts(&[[0, 2, 0], [5, 1, 0]]);
    run(&server, IMPORT).counts(&[[0, 2, 0], [0, 6, 0]]);
    let events = server.list("/events");
    assert_eq!(column(&events, "event_id"), ["earlier", "e2", "e3", "e4", "e5", "e6", "e1"]);
    assert_eq!(ids(&server, "")[..5], [1, 2, 3, 4, 5]);
    assert_eq!(server.receive(8, "secret", &event("e1")).expect(200)["id"], events[6]["id"]);
}

#[test]
fn a_bad_record_is_named_and_skipped_and_a_strangers_source_gets_no_events() {
    let server = Server::dev_with(&["--max-publish-size", "100kB"]);
    assert_eq!(server.source("another secret"), 1);
    let database = old_database(&server);
    add_events(&database, 1..=2);
    let rows = "INSERT INTO sources VALUES (9, 'blank', '', 1, NULL);
        INSERT INTO webhook_events VALUES
            (3, 1, 'a', 't', '{}', '2021-01-01'), (4, 8, NULL, 't', '{}', '2021-01-01'),
            (5, 8, 'b', 't', '{}', 'yesterday'), (6, 8, 'c', 't', hex(zeroblob(90000)), '2021-01-01'),
            (7, 8, 'd' || char(0), 't', '{}', '2021-01-01'), (8, 8, 'e', NULL, x'ff00', 1609459200),
            (9, 8, 'e', 't', 'a copy', '2021-01-01')";
    database.execute_batch(rows).unwrap();
    for flags in [" --dry-run", ""] {
        run(&server, &format!("{IMPORT}{flags}")).counts(&[[1, 0, 2], [3, 1, 5]]).says(&[
            "source 1: id: another source has this id",
            "source 9: secret",
            "event 3: source 1 was not imported",
            "event 4: event_id is NULL",
            "event 5: received_at: \"yesterday\" is not a time",
            "event 6: it is over --max-publish-size",
            "event 7: event_id: must not contain NUL",
            "7 records cannot be imported",
        ]);
    }
    assert_eq!(server.get("/events/8/body").body, [0xff, 0]);

    write(&server, "text.db", "This is no database, but it is long enough to look like one.");
    run(&server, "import nene2 text.db").says(&["cannot read text.db as a NENE2 database"]);
    run(&server, "import nene2 none.db").says(&["there is no such file"]);
}
