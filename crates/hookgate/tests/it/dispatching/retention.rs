//! What retention removes, and what it must keep.

use super::*;

const EVENT: &str = r#"{"event_id": "one", "event_type": "order.made"}"#;

/// Tables that are bounded otherwise: by the configuration, by a count, or by their own expiry.
const NOT_HISTORY: &str = "activity admin_keys audit endpoint_versions endpoints keys leases meta migrations node_settings nodes receipts rejections sequences sources tasks tenants";

fn history_tables_in_use(server: &Server) -> Vec<String> {
    let mut tables = tables(server);
    tables.retain(|table| !NOT_HISTORY.split(' ').any(|name| name == table));
    tables.retain(|table| row_count(server, table) > 0);
    tables
}

#[test]
fn retention_keeps_what_is_still_needed_and_then_forgets_no_table() {
    let server = Server::dev_with(&["--retention", "1s"]);
    let (healthy, refusing) = (Receiver::answering(200), Receiver::answering(400));
    let source = server.source("secret");
    server.endpoint(&healthy.url, json!({"source_id": source}));
    server.endpoint(&healthy.url, json!({"events": ["finished"]}));
    server.endpoint(&refusing.url, json!({"events": ["dead"]}));
    let paused = server.endpoint(&healthy.url, json!({"events": ["pending"], "paused": true}));
    for event_type in ["dead", "pending", "finished", "unwanted"] {
        server.publish(event_type, json!({}));
    }
    let first = server.receive(source, "secret", EVENT).expect(201);

    server.await_list("/events", 0);
    let kept = server.await_list("/messages", 2);
    assert_eq!([&kept[0]["event_type"], &kept[1]["event_type"]], ["dead", "pending"]);
    assert_eq!(server.await_list("/dead-letters", 1)[0]["payload"]["event_type"], "dead");
    let copy = server.receive(source, "secret", EVENT).expect(200);
    assert_eq!(copy, json!({"status": "already_processed", "id": first["id"]}));
    assert!(history_tables_in_use(&server).contains(&"queue".into()));

    refusing.answer(200);
    server.post("/dead-letters/replay", json!({})).expect(202);
    server.patch(&format!("/endpoints/{paused}"), json!({"paused": false})).expect(200);
    wait_until("no history is left", || history_tables_in_use(&server).is_empty());
    assert_eq!((healthy.count(), refusing.count()), (3, 2));
}

#[test]
fn old_work_that_must_stay_does_not_shield_what_is_behind_it() {
    let (server, receiver) = (Server::dev_with(&["--retention", "1s"]), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"events": ["invoice.*"], "paused": true}));
    (0..2).for_each(|_| publish_many(&server, 600, json!({})));
    server.publish("unwanted", json!({}));
    server.await_list("/messages?event_type=unwanted", 0);
    assert_eq!(query(&server, "SELECT count(*) FROM messages"), ["1200"]);
}

#[test]
fn a_run_of_retention_is_a_task_unless_it_removes_nothing() {
    let (server, receiver) = (Server::dev_with(&["--retention", "1s"]), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"events": ["kept"], "paused": true}));
    server.publish("kept", json!({}));
    let runs = || match server.install.database {
        Some(_) => query(&server, "SELECT last_value FROM task_ids"),
        None => query(&server, "SELECT last FROM sequences WHERE name = 'task_ids'"),
    };
    wait_until("it has run twice", || runs()[0].parse::<u32>().unwrap() > 2);
    wait_until("those runs have left no row", || row_count(&server, "tasks") == 0);

    server.publish("unwanted", json!({}));
    let task = &server.await_list("/tasks?status=finished", 1)[0];
    assert_includes(task, json!({"kind": "retention", "done": 1, "tenant_id": null}));
    assert_eq!(
        query(&server, "UPDATE tasks SET finished_at = 1 WHERE done = 1 RETURNING done"),
        ["1"]
    );
    server.await_list("/tasks", 0);
}

/// On PostgreSQL the size depends on when it vacuums, which the benchmark covers.
#[test]
fn the_room_of_what_has_expired_goes_back_to_the_disk() {
    let server = Install::sqlite().start(&["--dev", "--retention", "1s"]);
    let receiver = Receiver::answering(200);
    let endpoint = server.endpoint(&receiver.url, json!({"paused": true}));
    let size = || {
        let files =
            ["hookgate.db", "hookgate.db-wal"].map(|name| server.install.data_dir().join(name));
        files.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>()
    };
    (0..4).for_each(|_| publish_many(&server, 100, json!(noise(20_000))));
    assert!(size() > 5 << 20);
    server.patch(&format!("/endpoints/{endpoint}"), json!({"paused": false})).expect(200);
    receiver.await_requests(400);
    wait_until("the files have shrunk", || size() < 2 << 20);
}
