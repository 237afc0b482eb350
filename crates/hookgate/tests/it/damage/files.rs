//! A database file that is lost, cut short, corrupt, or parted from its log.

use std::{fs::File, os::unix::fs::FileExt, time::Duration};

use super::*;

#[test]
fn a_lost_database_is_refused_until_the_folder_is_cleared() {
    let losses: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| {
            fs::remove_file(path).unwrap();
            rusqlite::Connection::open(path).unwrap().execute_batch("VACUUM").unwrap();
        },
    ];
    for lose in losses {
        let install = used();
        lose(&file(&install, DATABASE));
        for _ in 0..2 {
            assert_says(
                &install.refusal(&[]),
                &["hookgate.db is missing or empty", "start afresh"],
            );
        }
        fails(&install, &["backup", "copy"]);
        fs::remove_dir_all(install.data_dir()).unwrap();
        assert_eq!(install.start(&[]).source("hush"), 1);
    }
}

#[test]
fn a_lost_database_is_noticed_when_the_keys_are_given() {
    let keys = ["--admin-key", ADMIN_KEY, "--master-key", MASTER_KEY];
    let install = crash_with_a_log(Install::sqlite().start(&keys));
    fs::remove_file(file(&install, DATABASE)).unwrap();
    let before = contents(&install.data_dir());
    assert_says(&install.refusal(&keys), &["missing or empty", LOG]);
    assert!(contents(&install.data_dir()) == before);
    fs::remove_file(file(&install, LOG)).unwrap();
    assert_says(&install.refusal(&keys), &["missing or empty"]);
}

#[test]
fn a_kill_during_the_very_first_start_is_no_loss() {
    for millis in (0..150).step_by(10) {
        let install = Install::sqlite();
        install.kill_while_starting(&[], Duration::from_millis(millis));
        assert_eq!(install.start(&[]).source("hush"), 1);
    }
}

#[test]
fn an_idle_servers_database_is_whole_without_its_log() {
    let server = Install::sqlite().start(&[]);
    publish_many(&server, 50, json!({}));
    wait_until("the log is empty", || length(&file(&server.install, LOG)) == 0);
    let install = server.kill();
    fs::remove_file(file(&install, LOG)).unwrap();
    assert_eq!(install.start(&[]).list("/messages").len(), 50);
}

#[test]
fn a_file_that_lacks_its_end_is_neither_served_nor_backed_up() {
    let install = used();
    let path = file(&install, DATABASE);
    let whole = fs::read(&path).unwrap();
    for kept in [whole.len() - 1, whole.len() - 100, whole.len() - 8192, 4096, 50, 1] {
        fs::write(&path, &whole[..kept]).unwrap();
        assert_says(&install.refusal(&[]), &["hookgate.db is damaged"]);
        assert_says(&fails(&install, &["backup", "copy"]), &["hookgate.db is damaged"]);
        assert!(fs::read(&path).unwrap() == whole[..kept]);
    }
}

#[test]
fn a_checkpoint_that_was_cut_short_is_finished_from_the_log() {
    let install = crash_with_a_log(used().start(&[]));
    // A checkpoint writes the first page first, and that page has the new length.
    let scratch = install.path("scratch");
    copy_files(&install.data_dir(), &scratch);
    let finished = rusqlite::Connection::open(scratch.join(DATABASE)).unwrap();
    finished.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let finished = fs::read(scratch.join(DATABASE)).unwrap();
    assert!(finished.len() as u64 > length(&file(&install, DATABASE)));
    overwrite(&install, 0, &finished[..8192]);
    assert_eq!(install.start(&[]).list("/messages").len(), 51);
}

#[test]
fn a_zeroed_page_shows_in_health_and_metrics_until_a_restart() {
    let server = used().start(&[]);
    let root = query(&server, "SELECT rootpage FROM sqlite_schema WHERE name = 'receipts'");
    let source = server.source("hush");
    let install = stop(server);
    succeeds(&install, &["backup", "good"]);
    overwrite(&install, (root[0].parse::<u64>().unwrap() - 1) * 8192, &[0; 8192]);

    let server = install.start(&[]);
    assert_says(&server.get("/metrics").text(), &["hookgate_store_damaged 0"]);
    assert_eq!(server.receive(source, "hush", &event("e")).expect(503)["code"], "store_damaged");
    server.publish("still.works", json!({}));
    assert_eq!(server.get("/readyz").expect(503)["code"], "store_damaged");
    assert_says(&server.get("/metrics").text(), &["hookgate_store_damaged 1"]);
    assert_says(&fails(&install, &["backup", "bad"]), &["damaged"]);

    copy_files(&install.path("good"), &stop(server).data_dir());
    install.start(&[]).get("/readyz").expect(200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn corruption_that_postgres_reports_shows_in_health() {
    let server = Install::postgres().start(&[]);
    query(
        &server,
        "CREATE FUNCTION corrupt() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE data_corrupted; END';
         CREATE TRIGGER corrupt BEFORE INSERT ON sources EXECUTE FUNCTION corrupt()",
    );
    server.post("/sources", json!({"name": "shop", "secret": "hush"})).expect(503);
    assert_eq!(server.get("/readyz").expect(503)["code"], "store_damaged");
}

fn overwrite(install: &Install, offset: u64, bytes: &[u8]) {
    let database = File::options().write(true).open(file(install, DATABASE)).unwrap();
    database.write_all_at(bytes, offset).unwrap();
}
