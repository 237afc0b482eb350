//! A store that cannot write, and a server with too much to do.

use super::*;

/// Makes every commit fail, until the returned function is called.
fn break_store(server: &Server) -> Box<dyn FnOnce() + '_> {
    let Some(database) = &server.install.database else {
        let connection = open_sqlite(server);
        connection.busy_timeout(PATIENCE).unwrap();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        return Box::new(|| drop(connection));
    };
    let refuse =
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER refuse BEFORE INSERT OR DELETE ON hookgate.queue EXECUTE FUNCTION refuse()";
    database.sql(refuse).unwrap();
    Box::new(|| drop(database.sql("DROP TRIGGER refuse ON hookgate.queue").unwrap()))
}

#[test]
fn while_commits_fail_a_publish_gets_503_and_a_success_is_not_sent_again() {
    let (server, gate) = (Server::dev(), Gate::new());
    server.endpoint(&gate.url, json!({"timeout_seconds": 300}));
    let delivery = server.publish_one();
    gate.await_requests(1);

    let mend = break_store(&server);
    gate.open(200);
    let refused = server.post("/messages", json!({"event_type": "invoice.paid", "data": {}}));
    assert!(refused.header("retry-after").is_some());
    refused.expect(503);
    server.get("/readyz").expect(503);
    server.await_status(&delivery, "pending");

    mend();
    assert_eq!(server.await_status(&delivery, "succeeded")["attempt_count"], 1);
    assert_eq!((gate.count(), server.list("/messages").len()), (1, 1));
    wait_until("it is ready", || server.get("/readyz").status == 200);
}
