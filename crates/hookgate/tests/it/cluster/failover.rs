//! Nodes that come, go, die and freeze.

use std::time::Instant;

use super::*;

const UNLEASED_ENDPOINTS: &str = "SELECT count(*) FROM hookgate.endpoints WHERE id NOT IN (SELECT endpoint FROM hookgate.leases)";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_healthy_cluster_sends_no_duplicates() {
    let cluster = Cluster::of(3, ENDLESS);
    let traffic = cluster.under_load();
    traffic.flows_for(100);
    assert_eq!(traffic.finish("healthy"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_last_node_takes_over_from_two_that_were_killed() {
    let mut cluster = Cluster::of(3, "15s");
    let traffic = cluster.under_load();
    cluster.nodes.truncate(1);
    let killed = Instant::now();
    traffic.route_to(&cluster.nodes);
    cluster.await_members(1);
    println!("the work of killed nodes moved after {:.1?}", killed.elapsed());
    traffic.flows_for(30);
    traffic.finish("kill -9 of two nodes");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rolling_restart_sends_no_duplicates_and_waits_for_no_lease() {
    let mut cluster = Cluster::of(3, ENDLESS);
    let traffic = cluster.under_load();
    for _ in 0..3 {
        let signalled = Instant::now();
        assert_eq!(cluster.nodes.remove(0).terminate().code(), Some(0));
        traffic.route_to(&cluster.nodes);
        wait_until("the others hold every endpoint", || cluster.number(UNLEASED_ENDPOINTS) == 0);
        println!("the work of a stopped node moved after {:.1?}", signalled.elapsed());
        cluster = cluster.with_nodes(1);
        traffic.route_to(&cluster.nodes);
        traffic.flows_for(20);
    }
    assert_eq!(traffic.finish("a rolling restart"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_frozen_node_loses_its_work_and_joins_again_when_it_wakes() {
    let cluster = Cluster::of(3, "5s");
    let traffic = cluster.under_load();
    cluster.nodes[0].signal("STOP");
    traffic.route_to(&cluster.nodes[1..]);
    cluster.await_members(2);
    traffic.flows_for(30);

    cluster.nodes[0].signal("CONT");
    traffic.route_to(&cluster.nodes);
    cluster.await_members(3);
    traffic.flows_for(30);
    traffic.finish("SIGSTOP, then SIGCONT");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_wakes_cannot_overwrite_a_newer_result() {
    let mut cluster = Cluster::of(1, "3s");
    // The frozen node's reply waits in its socket: a 410, which would deactivate the endpoint.
    let pid = cluster.nodes[0].pid();
    let receiver = Receiver::scripted(move |seen| {
        if seen.index == 0 {
            signal(pid, "STOP");
        }
        Answer::Status(if seen.index == 0 { 410 } else { 200 })
    });
    let endpoint = cluster.nodes[0].endpoint(&receiver.url, json!({"id": "shop"}));
    cluster.database().sql("SELECT hookgate.publish('default', 'invoice.paid', '{}')").unwrap();
    let delivery = receiver.await_requests(1)[0].delivery_id().to_owned();
    cluster = cluster.with_nodes(1);
    let newer = cluster.nodes[1].await_status(&delivery, "succeeded");

    cluster.nodes[0].signal("CONT");
    cluster.await_members(2);
    // By its exit, it has written all that it ever will.
    assert!(cluster.nodes[0].terminate().success());
    let api = &cluster.nodes[1];
    assert_eq!(api.get(&format!("/deliveries/{delivery}")).expect(200), newer);
    assert_eq!(api.get(&format!("/endpoints/{endpoint}")).expect(200)["active"], true);
    assert!(api.list("/dead-letters").is_empty());
}
