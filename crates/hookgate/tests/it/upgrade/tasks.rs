//! Long operations that the release had begun.

use super::{fixture::Fixture, *};

#[test]
fn erasures_and_deactivations_that_were_cut_short_become_tasks_and_end() {
    let fixture = Fixture::on(Install::new());
    let cut_short = "UPDATE tenants SET erasing = TRUE WHERE tenant_id = 'acme'; UPDATE endpoints SET active = FALSE";
    match &fixture.install.database {
        Some(database) => {
            drop(database.sql(&format!("SET search_path = hookgate; {cut_short}")).unwrap())
        }
        None => {
            let file = fixture.install.data_dir().join("hookgate.db");
            rusqlite::Connection::open(file).unwrap().execute_batch(cut_short).unwrap();
        }
    }
    let server = fixture.start();
    server.await_list("/tasks?status=running", 0);
    assert_eq!(server.list("/tasks?kind=erase_tenant&status=finished").len(), 1);
    assert!(server.list("/tasks?kind=deactivate_endpoint").iter().any(|task| task["done"] != 0));
    assert_eq!(query(&server, "SELECT tenant_id FROM tenants"), ["default"]);
    assert_eq!(row_count(&server, "queue"), 0);
    server.call("POST /dead-letters/replay").expect(202);
}
