//! Ids must jump after a restore, and only then.

use super::*;
use crate::cluster::postgres::{Postgres, programs};

/// Makes a source and an event, and returns their ids.
fn new_ids(server: &Server) -> [i64; 2] {
    let source = server.source("hush");
    server.receive(source, "hush", &event("e")).expect(201);
    [source, server.list(&format!("/sources/{source}/events"))[0]["id"].as_i64().unwrap()]
}

#[track_caller]
fn assert_past(server: &Server, lost: [i64; 2]) -> [i64; 2] {
    let new = new_ids(server);
    assert!(
        new.iter().zip(lost).all(|(&new, lost)| lost < new && new < 1 << 53),
        "{lost:?} {new:?}"
    );
    new
}

#[test]
fn ids_do_not_jump_at_a_restart_or_a_crash() {
    let mut server = Install::new().start(&[]);
    for next in 1..=4 {
        assert_eq!(new_ids(&server), [next, next]);
        server = if next % 2 == 0 { stop(server) } else { server.kill() }.start(&[]);
    }
}

#[test]
fn ids_jump_however_a_sqlite_installation_is_put_back() {
    let replace_folder = |install: &Install, from: &str| {
        fs::remove_dir_all(install.data_dir()).unwrap();
        copy_files(&install.path(from), &install.data_dir());
    };
    let overwrite_database = |install: &Install, from: &str| {
        fs::copy(install.path(from).join(DATABASE), file(install, DATABASE)).unwrap();
    };
    let overwrite_all =
        |install: &Install, from: &str| copy_files(&install.path(from), &install.data_dir());
    let ways: [fn(&Install, &str); 3] = [replace_folder, overwrite_database, overwrite_all];

    let server = Install::sqlite().start(&[]);
    new_ids(&server);
    succeeds(&server.install, &["backup", "backup"]);
    let install = stop(server);
    copy_files(&install.data_dir(), &install.path("plain"));
    let server = install.start(&[]);
    let mut lost = new_ids(&server);
    stop(server);
    // Each restore also loses the ids that followed the one before.
    for from in ["plain", "backup"] {
        for put_back in ways {
            put_back(&install, from);
            let server = install.start(&[]);
            let [source, event] = assert_past(&server, lost);
            let server = server.kill().start(&[]);
            lost = new_ids(&server);
            assert_eq!(lost, [source + 1, event + 1]);
            stop(server);
        }
    }
}

#[test]
fn lists_cross_the_gap_that_a_restore_leaves() {
    let install = used();
    succeeds(&install, &["backup", "copy"]);
    let server = install.start(&["--data-dir", "copy"]);
    publish_many(&server, 50, json!({}));
    assert!(server.source("hush") > 1 << 32);
    for order in ["asc", "desc"] {
        let all = server.list(&format!("/messages?order={order}&limit=7"));
        assert_eq!(all.len(), 100);
        let of_type =
            |name: &str| server.list(&format!("/messages?order={order}&limit=7&event_type={name}"));
        assert_eq!(of_type(&text(&all[0]["event_type"])), all);
        assert!(of_type("never.sent").is_empty());
    }
}

#[test]
fn a_list_by_time_is_whole_after_a_start_with_an_earlier_clock() {
    let server = Install::new().start(&[]);
    publish_many(&server, 3, json!({}));
    query(&server, "UPDATE messages SET created_at = created_at + 3600000");
    let server = stop(server).start(&[]);
    publish_many(&server, 20, json!({}));
    assert_eq!(server.list(&format!("/messages?since={}", in_seconds(1800))).len(), 3);
    assert_eq!(server.list(&format!("/messages?until={}", in_seconds(1800))).len(), 20);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn ids_jump_after_a_dump_is_restored() {
    let server = Install::postgres().start(&[]);
    let install = server.install.clone();
    let database = install.database.as_ref().unwrap();
    let run = |program: &str, flags: &[&str]| {
        let mut command = Command::new(programs().join(program));
        outcome(
            command.args(["--dbname", &database.url]).args(flags).arg(install.path("dump")),
            true,
        );
    };
    new_ids(&server);
    run("pg_dump", &["--schema=hookgate", "--format=custom", "--file"]);
    let lost = new_ids(&server);
    stop(server);
    database.sql("DROP SCHEMA hookgate CASCADE").unwrap();
    run("pg_restore", &["--single-transaction"]);

    let [source, event] = assert_past(&install.start(&[]), lost);
    database.sql("VACUUM (FULL, FREEZE) hookgate.meta").unwrap();
    assert_eq!(new_ids(&install.start(&[])), [source + 1, event + 1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn ids_jump_under_a_running_node_when_a_standby_is_promoted() {
    let primary = Postgres::create();
    primary.start("");
    let standby = primary.add_standby();
    let port = |server: &Postgres| url::Url::parse(&server.url()).unwrap().port().unwrap();
    let (first, second) = (port(&primary), port(&standby));
    let url = primary.url().replace(&format!(":{first}"), &format!(":{first},127.0.0.1:{second}"));
    let flags = ["--database-url", &url, "--admin-key", ADMIN_KEY, "--master-key", MASTER_KEY];
    let server = Install::sqlite().start(&flags);
    assert_eq!(new_ids(&server), [1, 1]);

    primary.stop("fast");
    standby.promote();
    let last =
        || standby.sql("SELECT last_value FROM hookgate.event_ids")[0].parse::<i64>().unwrap();
    wait_until("the ids have jumped", || last() > 1 << 32);
}
