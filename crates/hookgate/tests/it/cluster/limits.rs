//! An endpoint's limits hold for the cluster, not for each node. `Traffic` checks its order.

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn concurrency_holds_while_nodes_come_and_go() {
    let mut cluster = Cluster::of(3, ENDLESS);
    let receiver = Receiver::scripted(|_| {
        thread::sleep(Duration::from_millis(100));
        Answer::Status(200)
    });
    cluster.nodes[0].endpoint(&receiver.url, json!({"max_concurrency": 3}));
    for _ in 0..3 {
        cluster.at_once(24, Api::publish_one);
        assert!(cluster.nodes.remove(0).terminate().success());
        cluster = cluster.with_nodes(1);
    }
    cluster.nodes[0].await_list("/deliveries?status=succeeded", 72);
    assert_eq!((receiver.count(), receiver.most_at_once()), (72, 3));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_rate_holds() {
    let cluster = Cluster::of(3, ENDLESS);
    let receiver = Receiver::answering(200);
    cluster.nodes[0].endpoint(&receiver.url, json!({"rate_limit": 10}));
    let started = std::time::Instant::now();
    cluster.at_once(21, Api::publish_one);
    for seen in receiver.await_requests(21) {
        let allowed = 10.0 * (seen.at - started).as_secs_f64() + 0.1;
        assert!(seen.index as f64 <= allowed, "request {} came early", seen.index);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_breaker_counts_for_all_nodes_and_moves_with_the_endpoint() {
    let mut cluster = Cluster::of(3, ENDLESS);
    let receiver = Receiver::answering(503);
    let fields = json!({"retry": retry(100, 0.0), "max_concurrency": 1});
    let path = format!("/endpoints/{}", cluster.nodes[0].endpoint(&receiver.url, fields));
    cluster.at_once(30, Api::publish_one);
    for node in &cluster.nodes {
        wait_until("it is failing", || node.get(&path).json["health"]["status"] == "failing");
    }

    let successor = cluster.start_node(&cluster.database().url);
    cluster.nodes.iter_mut().for_each(|node| assert!(node.terminate().success()));
    receiver.await_requests(receiver.count() + 1);
    receiver.answer(200);
    successor.await_list("/deliveries?status=succeeded", 30);
    let spent = "SELECT count(*) FROM hookgate.attempts WHERE http_status = 503 AND NOT probe";
    assert_eq!(cluster.number(spent), 20);
}
