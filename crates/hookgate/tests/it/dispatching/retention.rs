//! What retention removes, and what it must keep.

use super::*;

const EVENT: &str = r#"{"event_id": "one", "event_type": "order.made"}"#;

/// Tables that are bounded otherwise: by the configuration, by a count, or by their own expiry.
const NOT_HISTORY: &str = "activity admin_keys endpoint_versions endpoints keys leases meta migrations node_settings nodes receipts rejections sequences sources tenants";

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

/// On PostgreSQL the size depends on when it vacuums, which the benchmark covers.
#[test]
fn under_steady_load_the_database_file_stops_growing() {
    let server = Install::sqlite().start(&["--dev", "--retention", "1s"]);
    let receiver = Receiver::answering(200);
    server.endpoint(&receiver.url, json!({}));
    let pages = [(); 3].map(|()| {
        publish_many(&server, 100, json!("x".repeat(20_000)));
        server.await_list("/deliveries", 0);
        query(&server, "PRAGMA page_count")[0].parse::<u32>().unwrap()
    });
    assert_eq!(receiver.count(), 300);
    assert!(pages[2] < pages[0] + pages[0] / 10, "{pages:?}");
}
