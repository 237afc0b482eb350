//! Requests that meet one another.

use super::*;

#[test]
fn of_simultaneous_creations_with_one_id_one_wins() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    for (path, fields) in [("/tenants", json!({})), ("/endpoints", json!({"url": receiver.url}))] {
        let fields = merged(fields, &json!({"id": "one"}));
        let mut statuses = at_once(10, || server.post(path, fields.clone()).status);
        statuses.sort();
        assert_eq!(statuses, [vec![201], vec![409; 9]].concat(), "{path}");
    }
}

#[test]
fn simultaneous_changes_of_different_fields_all_hold() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "hook"}));
    server.post("/sources", json!({"name": "shop", "provider": "stripe"})).expect(201);
    for round in 1..6 {
        let changes = [
            ("/endpoints/hook", json!({"max_concurrency": round})),
            ("/endpoints/hook", json!({"timeout_seconds": round})),
            ("/endpoints/hook", json!({"rate_limit": round})),
            ("/sources/1", json!({"name": round.to_string()})),
            ("/sources/1", json!({"tolerance_seconds": round})),
            ("/tenants/default", json!({"name": round.to_string()})),
        ];
        numbered_at_once(changes.len(), |n| {
            server.patch(changes[n].0, changes[n].1.clone()).expect(200)
        });
        for (path, change) in changes {
            assert_includes(&server.get(path).expect(200), change);
        }
    }
}

#[test]
fn simultaneous_backfills_queue_each_message_once() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    publish_many(&server, 50, json!({}));
    server.endpoint(&receiver.url, json!({"id": "hook", "paused": true}));
    let range = json!({"since": "2020-01-01"});
    at_once(6, || server.post("/endpoints/hook/backfill", range.clone()).expect(202));
    assert_eq!(server.list("/deliveries").len(), 50);
}

#[test]
fn batches_that_share_keys_in_any_order_store_each_message_once() {
    let server = Server::dev();
    numbered_at_once(10, |number| {
        let keyed = |key: usize| merged(message(), &json!({"idempotency_key": key.to_string()}));
        let messages: Value = (0..10).map(|n| keyed((n + number) % 10)).collect();
        server.post("/messages/batch", json!({"messages": messages})).expect(202)
    });
    assert_eq!(server.list("/messages").len(), 10);
}

/// Publishes and receives for a new tenant on several threads, and makes the request meanwhile.
fn under_traffic(server: &Server, receiver: &Receiver, request: &str) {
    server.post("/tenants", json!({"id": "acme"})).expect(201);
    let acme = server.for_tenant("acme");
    let source = acme.source("secret");
    acme.endpoint(&receiver.url, json!({"id": "hook", "paused": true}));
    acme.endpoint(&receiver.url, json!({"source_id": source}));
    numbered_at_once(5, |number| {
        for step in 0..20 {
            let reply = match (number, step) {
                (0, 10) => acme.call(request),
                (0 | 1, _) => acme.receive(source, "secret", &event(&format!("{number}.{step}"))),
                _ => acme.post("/messages", message()),
            };
            assert!(reply.status < 300 || reply.status == 404, "{}", reply.text());
        }
    });
}

#[test]
fn an_endpoint_deactivated_under_traffic_has_nothing_left_pending() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    under_traffic(&server, &receiver, "DELETE /endpoints/hook");
    server.for_tenant("acme").await_list("/deliveries?endpoint_id=hook&status=pending", 0);
}

#[test]
fn a_tenant_erased_under_traffic_leaves_no_rows() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    under_traffic(&server, &receiver, "DELETE /tenants/acme");
    for table in ["messages", "events", "receipts", "deliveries", "queue", "attempts"] {
        assert_eq!(row_count(&server, table), 0, "{table}");
    }
}
