//! Migrations and retention, with more than one node at them.

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_that_start_at_once_on_an_empty_database_migrate_it_once() {
    let mut cluster = Cluster::of(0, ENDLESS);
    cluster.nodes = at_once(3, || cluster.start_node(&cluster.database().url));
    cluster.await_members(3);
    assert_eq!(cluster.number("SELECT count(*) FROM hookgate.tenants"), 1);
    let receiver = Receiver::answering(200);
    cluster.nodes[0].endpoint(&receiver.url, json!({}));
    cluster.at_once(3, Api::publish_one);
    cluster.nodes[1].await_list("/deliveries?status=succeeded", 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn retention_on_two_nodes_removes_all_that_is_finished_and_nothing_else() {
    let mut cluster = Cluster::of(0, ENDLESS);
    let flags = ["--dev", "--retention", "1s", "--lease", ENDLESS];
    cluster.nodes = at_once(2, || cluster.install.start(&flags));
    let (api, receiver) = (&cluster.nodes[0], Receiver::answering(200));
    api.endpoint(&receiver.url, json!({"events": ["invoice.paid"]}));
    api.endpoint(&receiver.url, json!({"events": ["invoice.kept"], "paused": true}));
    api.publish("invoice.kept", json!({}));
    let batch = json!({"messages": vec![message(); 600]});
    cluster.at_once(4, |node| node.post("/messages/batch", batch.clone()).expect(202));
    receiver.await_requests(2400);

    for (table, left) in [("messages", 1), ("deliveries", 1), ("queue", 1), ("attempts", 0)] {
        wait_until(&format!("{table} has {left} rows"), || {
            cluster.number(&format!("SELECT count(*) FROM hookgate.{table}")) == left
        });
    }
    assert_eq!(receiver.count(), 2400);
    for log in cluster.nodes.iter().map(Server::log) {
        assert!(!log.contains("retention") && !log.contains("commit failed"), "{log}");
    }
}
