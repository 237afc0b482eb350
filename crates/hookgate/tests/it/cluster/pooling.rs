//! What a pooler in transaction mode takes away.

use super::*;

const WARNING: &str = "pooler in transaction mode drops LISTEN";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pooler_that_loses_prepared_statements_is_refused_at_the_start() {
    let (cluster, proxy) = behind_proxy(0, ENDLESS);
    proxy.forget_statements();
    let refusal = cluster.install.refusal(&["--database-url", &proxy.url]);
    assert!(refusal.contains("does not keep prepared statements"), "{refusal}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pooler_that_drops_listen_is_named_in_a_warning_and_polling_finds_the_work() {
    let (mut cluster, proxy) = behind_proxy(1, ENDLESS);
    let listeners = "SELECT count(*) FROM pg_stat_activity
                     WHERE datname = current_database() AND query = 'LISTEN hookgate'";
    wait_until("the first node listens", || cluster.number(listeners) == 1);
    proxy.drop_listen();
    let deaf = cluster.start_node(&proxy.url);
    wait_until("the node warns", || deaf.log().contains(WARNING));
    let mut hearing = cluster.nodes.remove(0);
    assert!(hearing.terminate().success());
    assert!(!hearing.log().contains(WARNING), "{}", hearing.log());

    let receiver = Receiver::answering(200);
    deaf.endpoint(&receiver.url, json!({}));
    cluster.database().sql("SELECT hookgate.publish('default', 'invoice.paid', '{}')").unwrap();
    receiver.await_requests(1);
}
