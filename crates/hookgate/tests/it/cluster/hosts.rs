//! Several hosts in the URL, of which one can write.

use std::net::TcpListener;

use super::{postgres::Postgres, *};

/// The URL with another host before its own.
fn preceded_by(port: u16, url: &str) -> String {
    url.replace('@', &format!("@127.0.0.1:{port},"))
}

/// Two nodes on a primary, with its standby as their second host.
fn with_standby(lease: &'static str) -> (Postgres, Postgres, Cluster) {
    let primary = Postgres::create();
    primary.start("");
    let standby = primary.add_standby();
    let mut cluster = Cluster::on(Database::create_on(&primary.url()), lease);
    let name = cluster.database().url.rsplit('/').next().unwrap();
    let url = preceded_by(primary.port, &format!("{}?dbname={name}", standby.url()));
    cluster.nodes = vec![cluster.start_node(&url), cluster.start_node(&url)];
    (primary, standby, cluster)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn of_several_hosts_a_node_takes_the_one_that_can_write() {
    let (standby, cluster) = (Postgres::create(), Cluster::of(0, ENDLESS));
    standby.write("standby.signal", "");
    standby.start("");
    let url = preceded_by(standby.port, &cluster.database().url);
    cluster.start_node(&url).publish("invoice.paid", json!({}));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_first_host_that_accepts_and_stays_silent_is_passed_over() {
    let (silent, cluster) = (TcpListener::bind("127.0.0.1:0").unwrap(), Cluster::of(0, ENDLESS));
    let url = preceded_by(silent.local_addr().unwrap().port(), &cluster.database().url);
    cluster.start_node(&url).publish("invoice.paid", json!({}));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_move_to_a_standby_that_is_promoted_after_a_crash_and_lose_nothing() {
    let (primary, standby, cluster) = with_standby("15s");
    let traffic = cluster.under_load();
    primary.stop("immediate");
    standby.promote();
    traffic.flows_for(30);
    traffic.finish("the promotion of a standby");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_leave_a_host_that_turns_read_only_with_all_their_connections() {
    let (primary, standby, cluster) = with_standby(ENDLESS);
    let receiver = Receiver::answering(200);
    cluster.nodes[0].endpoint(&receiver.url, json!({}));
    for node in &cluster.nodes {
        node.await_status(&node.publish_one(), "succeeded");
    }

    primary.set("default_transaction_read_only", "on");
    // Or a last heartbeat could wait for ever for the standby that has left.
    primary.set("synchronous_standby_names", "");
    standby.promote();
    for node in &cluster.nodes {
        let accepted = eventually("the node writes again", || {
            let message = merged(message(), &json!({"idempotency_key": node.url}));
            Some(node.post("/messages", message)).filter(|reply| reply.status == 202)
        });
        // Only the new primary has it, so the connections that read have moved too.
        node.await_status(&text(&accepted.json["deliveries"][0]["id"]), "succeeded");
    }
    let listeners = "SELECT pid FROM pg_stat_activity WHERE query = 'LISTEN hookgate'";
    wait_until("both nodes listen to the new primary alone", || {
        (primary.sql(listeners).len(), standby.sql(listeners).len()) == (0, 2)
    });
}
