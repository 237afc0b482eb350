//! The move to PostgreSQL, which needs `HOOKGATE_TEST_DATABASE_URL`.

use super::shell::{SECRET, Shell, assert_has, eventually, text};
use crate::support::Database;

const LISTS: [&str; 8] = [
    "tenants list",
    "keys list --tenant *",
    "endpoints list --tenant *",
    "messages list --all",
    "deliveries list --all",
    "dead-letters list",
    "events list",
    "sources rejections 1",
];
const EVENT: &str = r#"trigger 1 --secret hush --body '{"event_id": "e1", "event_type": "a.b"}'"#;
const KEYED: &str = "send quiet 1 --idempotency-key once";

#[test]
#[ignore = "needs PostgreSQL"]
fn everything_carries_over_to_postgres() {
    let database = Database::create();
    let migrate = format!("migrate-to-postgres --database-url {}", database.url);
    let shell = Shell::on_sqlite();
    let (mut server, sink) = (shell.serve(), shell.sink(""));
    let url = sink.url();

    shell.ok("tenants create acme");
    let key = shell.json("keys create --tenant acme --scope read");
    shell.ok(&format!(
        "endpoints create {url}/fail/503 --id retrying --events a --secret {SECRET} --retry 50,1,1"
    ));
    shell.ok(&format!("endpoints create {url}/fail/400 --id dead --events a --secret {SECRET}"));
    shell.ok("send a");
    let letter = shell.list_of(1, "dead-letters list").remove(0);
    let retrying = || shell.json("deliveries list --endpoint retrying");
    eventually(|| "a failed attempt".into(), || (retrying()["attempt_count"] != 0).then_some(()));
    shell.ok("endpoints pause retrying");
    shell.ok("sources create shop --secret hush");
    shell.ok(EVENT);
    shell.fails("trigger 1 --secret wrong");
    shell.list_of(1, "sources rejections 1");
    let keyed = shell.json(KEYED);
    shell.write("in.jsonl", "{\"event_type\": \"quiet\", \"data\": \"é\\u0000\"}\n".repeat(2500));
    shell.ok("send --file in.jsonl");

    assert_has(shell.fails(&migrate), "already using the data folder");
    // A restart, so that no attempt is still under way when the lists are read.
    server.signal("TERM");
    let mut server = shell.serve();
    let (before, pending) = (LISTS.map(|list| shell.list(list)), retrying());
    server.signal("TERM");
    let report = shell.ok(&migrate);
    for part in ["2,502  messages", "hookgate-data/master.key", "hookgate-data/admin.key"] {
        assert_has(&report, part);
    }
    assert_has(shell.fails(&migrate), "already holds an installation");

    let [admin, master] =
        ["admin", "master"].map(|key| shell.read(&format!("hookgate-data/{key}.key")));
    let stranger = format!("--admin-key {admin} --master-key {}", "ab".repeat(32));
    let mut refused = shell.start(&format!("serve --database-url {} {stranger}", database.url));
    assert_eq!(refused.wait().code(), Some(1));
    assert_has(refused.printed(), "master key");
    let node = shell.serve_with(&format!(
        "--database-url {} --admin-key {admin} --master-key {master}",
        database.url
    ));
    // So that the commands find the node as they found the server before.
    shell.write("hookgate-data/url", node.url());
    let address = std::fs::File::open(shell.path("hookgate-data/url.lock")).unwrap();
    address.lock().unwrap();
    assert_has(shell.fails(&migrate), "stop it first");
    for (list, before) in LISTS.iter().zip(before) {
        assert!(shell.list(list) == before, "`{list}` differs");
    }
    shell.ok(&format!("messages list --key {}", text(&key["key"])));
    assert_eq!(shell.json(KEYED)["id"], keyed["id"]);
    assert_has(shell.ok(EVENT), "already_processed");

    for id in ["retrying", "dead"] {
        shell.ok(&format!("endpoints update {id} --url {url}/mended"));
    }
    shell.ok("endpoints resume retrying");
    shell.ok(&format!("dead-letters replay {}", text(&letter["id"])));
    shell.list_of(2, "deliveries list --status succeeded");
    assert_eq!(retrying()["id"], pending["id"]);
    assert!(retrying()["attempt_count"].as_u64() > pending["attempt_count"].as_u64());

    // Each kind of new row gets a number that no copied row has.
    assert_eq!(shell.json("sources create second --secret hush")["id"], 2);
    shell.ok("trigger 1 --secret hush");
    assert_eq!(shell.list("events list")[0]["id"], 2);
    shell.fails("trigger 1 --secret wrong");
    shell.list_of(2, "sources rejections 1");
    shell.ok(&format!("endpoints create {url}/fail/400 --events b --secret {SECRET}"));
    shell.ok("send b");
    shell.list_of(2, "dead-letters list");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_folder_without_an_installation_is_refused() {
    let error =
        Shell::on_sqlite().fails("migrate-to-postgres --database-url postgres://127.0.0.1:1/none");
    assert_has(error, "there is no hookgate.db");
}
