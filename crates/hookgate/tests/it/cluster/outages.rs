//! A database that goes away, for all nodes or for one.

use super::{postgres::Postgres, *};

#[track_caller]
fn assert_unavailable(node: &Server) {
    for refused in [node.post("/messages", message()), node.get("/messages"), node.get("/readyz")] {
        assert!(refused.header("retry-after").is_some(), "{}", refused.text());
        refused.expect(503);
    }
    node.get("/healthz").expect(200);
}

#[track_caller]
fn await_ready(node: &Server) {
    wait_until("the node is ready", || node.get("/readyz").status == 200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_ride_out_a_restart_and_a_crash_of_postgres() {
    let postgres = Postgres::create();
    // Hookgate must not take this setting's word that a commit is safe.
    let settings = "synchronous_commit = off";
    postgres.start(settings);
    let cluster = Cluster::on(Database::create_on(&postgres.url()), "15s").with_nodes(3);
    let traffic = cluster.under_load();
    for mode in ["fast", "immediate"] {
        postgres.stop(mode);
        cluster.nodes.iter().for_each(assert_unavailable);
        postgres.start(settings);
        cluster.nodes.iter().for_each(await_ready);
        traffic.flows_for(30);
    }
    traffic.finish("a restart and a crash of PostgreSQL");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn connections_that_are_cut_in_mid_commit_lose_nothing() {
    let (cluster, proxy) = behind_proxy(3, "15s");
    let traffic = cluster.under_load();
    for _ in 0..5 {
        proxy.close_at_commit_of("BEGIN ISOLATION LEVEL READ COMMITTED", || ());
        cluster.nodes.iter().for_each(assert_unavailable);
        proxy.open();
        traffic.flows_for(10);
    }
    cluster.nodes.iter().for_each(await_ready);
    traffic.finish("connections cut five times");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_is_cut_off_abandons_its_attempt_before_another_begins() {
    let (cluster, proxy) = behind_proxy(1, "5s");
    let receiver =
        Receiver::scripted(|seen| if seen.index == 0 { Answer::Hang } else { Answer::Status(200) });
    cluster.nodes[0].endpoint(&receiver.url, untimed());
    let delivery = cluster.nodes[0].publish_one();
    receiver.await_requests(1);

    proxy.close();
    let cluster = cluster.with_nodes(1);
    assert_eq!(cluster.nodes[1].await_status(&delivery, "succeeded")["attempt_count"], 1);
    assert_eq!((receiver.count(), receiver.most_at_once()), (2, 1));
    proxy.open();
    cluster.await_members(2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_stops_while_its_database_is_away_and_its_work_moves_later() {
    let (mut cluster, proxy) = behind_proxy(1, "3s");
    let receiver = Receiver::answering(200);
    let id = cluster.nodes[0].endpoint(&receiver.url, json!({"paused": true}));
    let delivery = cluster.nodes[0].publish_one();
    proxy.close();
    assert_eq!(cluster.nodes[0].terminate().code(), Some(0));

    let successor = cluster.start_node(&cluster.database().url);
    successor.patch(&format!("/endpoints/{id}"), json!({"paused": false})).expect(200);
    successor.await_status(&delivery, "succeeded");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lease_whose_commit_went_unheard_is_still_handed_on() {
    let (cluster, proxy) = behind_proxy(1, ENDLESS);
    let receiver = Receiver::answering(200);
    for _ in 0..6 {
        cluster.nodes[0].endpoint(&receiver.url, json!({}));
    }
    proxy.close_at_commit_of("INTO leases", || {
        cluster.nodes[0].try_send("POST", "/messages", message().to_string().as_bytes());
    });
    // When it is back, no work reminds it of its leases, and half of them belong elsewhere.
    let cluster = cluster.with_nodes(1);
    cluster.database().sql("DELETE FROM hookgate.queue").unwrap();
    proxy.open();
    wait_until("it knows of the other", || cluster.nodes[0].log().contains("nodes=2"));
    cluster.nodes[1].publish("invoice.paid", json!({}));
    receiver.await_requests(6);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_start_rides_out_stalls_inside_its_transactions() {
    let (cluster, proxy) = behind_proxy(0, ENDLESS);
    proxy.stall_once_at(&["INTO meta", "INTO nodes"], Duration::from_secs(6));
    cluster.start_node(&proxy.url).publish("invoice.paid", json!({}));
    assert!(proxy.has_stalled());
}
