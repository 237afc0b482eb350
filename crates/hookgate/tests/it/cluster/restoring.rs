//! A dump that was taken while a node was running.

use std::process::Command;

use super::{postgres::programs, *};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dead_node_in_a_restored_dump_does_not_keep_its_endpoints() {
    let original = Cluster::of(1, ENDLESS);
    let (node, receiver) = (&original.nodes[0], Receiver::answering(200));
    node.endpoint(&receiver.url, json!({}));
    node.await_status(&node.publish_one(), "succeeded");

    let restored = Cluster::of(0, "3s");
    let dump = original.install.path("hookgate.dump");
    let run = |program: &str, flags: &[&str]| {
        let output = Command::new(programs().join(program)).args(flags).arg(&dump).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    };
    run("pg_dump", &["--dbname", &original.database().url, "--format=custom", "--file"]);
    run("pg_restore", &["--dbname", &restored.database().url, "--single-transaction"]);
    drop(original);
    assert_eq!(restored.number("SELECT count(*) FROM hookgate.leases"), 1);

    let node = restored.start_node(&restored.database().url);
    let beyond = "SELECT count(*) FROM hookgate.nodes WHERE expires_at > clock_timestamp() + '3s'";
    assert_eq!(restored.number(beyond), 0);
    node.await_status(&node.publish_one(), "succeeded");
}
