//! Migrations, and the two schemas that they make.

use hookgate_store::{DEFAULT_TENANT, Store};

use crate::support::*;

#[test]
fn a_migration_that_is_cut_short_leaves_nothing_and_finishes_at_the_next_start() {
    let place = Place::new();
    // In the way of one of the migration's last statements.
    place.sql(
        "CREATE TABLE activity (obstacle TEXT)",
        "CREATE SCHEMA hookgate; CREATE TABLE hookgate.activity (obstacle text)",
    );
    assert!(place.open().is_err_and(|error| error.to_string().contains("activity")));
    assert_eq!(place.columns(), ["activity.obstacle"]);

    place.sql("DROP TABLE activity", "DROP TABLE hookgate.activity");
    let store = place.open().unwrap();
    assert!(wait(store.look_up(|tx| tx.tenant(DEFAULT_TENANT))).unwrap().is_some());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_nodes_that_start_at_once_migrate_once() {
    let place = Place::new();
    let database = place.database();
    let at = place.location();
    wait(async { tokio::try_join!(Store::open(&at), Store::open(&at), Store::open(&at)) }).unwrap();
    assert_eq!(database.sql("SELECT count(*) FROM hookgate.tenants").unwrap(), ["1"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_the_tables_and_columns_are_those_of_sqlite() {
    let (sqlite, postgres) = (Place::sqlite(), Place::postgres());
    let shared = |place: &Place, own_tables: &[&str]| {
        place.open().unwrap();
        let mut columns = place.columns();
        columns.retain(|column| !own_tables.iter().any(|table| column.starts_with(table)));
        columns
    };
    let columns = shared(&sqlite, &["sequences."]);
    assert!(columns.contains(&"queue.held".into()));
    assert_eq!(columns, shared(&postgres, &["nodes.", "leases."]));
}
