//! The manual's SQL, run by the administrator of a managed service, who is no superuser.

use super::{postgres::Postgres, *};

/// The manual's block of SQL that has these words.
fn documented(words: &str) -> &'static str {
    let manual = include_str!("../../../../../docs/postgres.md");
    let mut blocks = manual.split("```sql").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains(words)).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn ordinary_roles_share_a_database_and_one_grant_lets_the_application_publish() {
    let postgres = Postgres::create();
    postgres.start("");
    let cluster = Cluster::on(Database::create_on(&postgres.url()), ENDLESS);
    let database = cluster.database();
    let name = database.url.rsplit('/').next().unwrap();
    let existing = format!(
        "CREATE ROLE administrator CREATEROLE CREATEDB; ALTER DATABASE {name} OWNER TO administrator;
         CREATE ROLE app; CREATE ROLE analyst IN ROLE pg_read_all_data;
         CREATE TABLE messages AS SELECT 'ours'; CREATE TABLE migrations AS SELECT 99"
    );
    database.sql(&existing).unwrap();
    let run_as = |role, sql| database.sql(&format!("SET SESSION AUTHORIZATION {role}; {sql}"));
    run_as("administrator", documented("CREATE SCHEMA")).unwrap();
    let node = cluster.start_node(&database.url.replace("postgres@", "hookgate@"));
    let receiver = Receiver::answering(200);
    node.endpoint(&receiver.url, json!({}));

    let is_denied = |role, sql| run_as(role, sql).is_err_and(|e| e.contains("permission denied"));
    let publish = "SELECT hookgate.publish('default', 'invoice.paid', '{}')";
    assert!(is_denied("app", publish) && is_denied("analyst", publish));
    run_as("administrator", documented("GRANT EXECUTE")).unwrap();
    run_as("app", publish).unwrap();
    node.await_list("/deliveries?status=succeeded", 1);

    assert!(is_denied("app", "SELECT FROM hookgate.messages"));
    assert!(is_denied("app", "DELETE FROM hookgate.outbox"));
    assert_eq!(database.sql("TABLE public.messages").unwrap(), ["ours"]);
    assert_eq!(cluster.number("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), 2);
}
