//! Nodes whose database has moved on without them.

use super::{fixture::Fixture, *};

/// How the first release begins every transaction that writes.
const FIRST_RELEASE_BEGINS: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SELECT set_config('search_path', 'hookgate', true), set_config('statement_timeout', '10000', true),
        set_config('idle_in_transaction_session_timeout', '5000', true),
        set_config('tcp_user_timeout', '5000', true), set_config('plan_cache_mode', 'force_generic_plan', true),
        set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true),
        set_config('enable_bitmapscan', 'off', true), set_config('enable_hashjoin', 'off', true),
        set_config('enable_mergejoin', 'off', true)";

fn database(install: &Install) -> &Database {
    install.database.as_ref().unwrap()
}

#[track_caller]
fn assert_exits_with(mut node: Server, words: &str) {
    assert_eq!(node.wait().code(), Some(1));
    assert!(node.log().contains(words), "{}", node.log());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_running_node_exits_when_the_schema_is_no_longer_its_own() {
    for (change, words) in [
        ("INSERT INTO migrations SELECT max(version) + 1 FROM migrations", "upgrade Hookgate"),
        ("DELETE FROM migrations WHERE version > 1", "as after a restore"),
    ] {
        let node = Install::postgres().start(&["--lease", "10m"]);
        query(&node, change);
        assert_exits_with(node, words);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_slept_through_a_new_master_key_exits() {
    let install = Install::postgres();
    let node = install.start(&[]);
    node.signal("STOP");
    // It is refused until the node's lease has ended.
    let rotate = ["rotate-master-key", "--new-master-key", &"ab".repeat(32)];
    wait_until("the key is rotated", || {
        install.command(&rotate).output().unwrap().status.success()
    });
    node.signal("CONT");
    assert_exits_with(node, "master key was rotated");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migration_lets_the_lease_of_a_forgotten_node_run_out_first() {
    let fixture = Fixture::on(Install::postgres());
    let forgotten = database(&fixture.install).connect();
    let join = "INSERT INTO hookgate.nodes (expires_at) VALUES (now() + '20s') RETURNING id";
    let id = forgotten.sql(join).unwrap().remove(0);
    let end = forgotten.sql("SELECT expires_at FROM hookgate.nodes").unwrap().remove(0);
    forgotten.sql("LISTEN hookgate").unwrap();

    let node = fixture.start();
    assert_eq!(query(&node, &format!("SELECT now() > '{end}'")), ["t"]);
    assert!(!query(&node, "SELECT id FROM nodes").contains(&id));
    assert!(node.log().contains("the migration waits"), "{}", node.log());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migration_does_not_wait_out_the_long_lease_of_a_dead_node() {
    let fixture = Fixture::on(Install::postgres());
    let join = "INSERT INTO hookgate.nodes (expires_at) VALUES (now() + '1 day')";
    database(&fixture.install).sql(join).unwrap();
    assert_eq!(row_count(&fixture.start(), "nodes"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migrated_database_refuses_every_write_of_an_earlier_node_and_of_nobody_else() {
    let fixture = Fixture::on(Install::postgres());
    let node = fixture.start();
    let run = |begin: &str, sql: &str| {
        database(&fixture.install).sql(&format!("{begin}; {sql}; COMMIT")).map(drop)
    };
    let mut writes = Vec::from_iter(
        tables(&node).iter().map(|table| format!("DELETE FROM {table} WHERE false")),
    );
    writes.push("UPDATE nodes SET expires_at = expires_at WHERE false".into());
    writes.push("INSERT INTO nodes (expires_at) VALUES (now())".into());
    writes
        .push("WITH new AS (INSERT INTO messages SELECT * FROM messages LIMIT 0) SELECT 1".into());

    let administrator = "BEGIN; SET search_path = hookgate";
    let later_release = format!("{administrator}; SET LOCAL hookgate.schema = 1");
    for write in &writes {
        for earlier_node in [FIRST_RELEASE_BEGINS, &later_release] {
            assert!(run(earlier_node, write).unwrap_err().contains("upgrade this node"), "{write}");
        }
        run(administrator, write).unwrap();
    }
    run("BEGIN", "SELECT hookgate.publish('default', 'invoice.paid', '{}')").unwrap();
}
