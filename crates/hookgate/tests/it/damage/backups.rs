//! `backup` must make a copy that works, or say that it has not.

use std::{fs::File, process::Stdio};

use super::*;

#[test]
fn a_backup_fails_unless_its_master_key_opens_it() {
    let install = used();
    let path = file(&install, "master.key");
    let key = fs::read_to_string(&path).unwrap();
    assert_says(
        &fails(&install, &["backup", "copy", "--master-key", MASTER_KEY]),
        &["wrong master key"],
    );
    for wrong in ["", MASTER_KEY] {
        fs::write(&path, wrong).unwrap();
        assert_says(
            &fails(&install, &["backup", "copy"]),
            &["hookgate-data/master.key", "restore that file"],
        );
        assert!(!install.path("copy/hookgate.db").exists());
    }

    assert_says(
        &succeeds(&install, &["backup", "copy", "--master-key", &key]),
        &["pass the same --master-key"],
    );
    assert!(!install.path("copy/master.key").exists());
    fs::remove_file(&path).unwrap();
    assert_says(&fails(&install, &["backup", "keyless"]), &["master.key is missing"]);
    assert!(!install.path("keyless/hookgate.db").exists());
    let install = stop(install.start(&["--master-key", key.trim()]));
    assert_says(&succeeds(&install, &["backup", "unchecked"]), &["not checked"]);
    fs::write(file(&install, "master.key.new"), &key).unwrap();
    succeeds(&install, &["backup", "rotated"]);
    assert_eq!(fs::read_to_string(install.path("rotated/master.key")).unwrap(), key);
}

#[test]
fn an_interrupted_backup_is_never_served_and_can_be_run_again() {
    let server = Install::sqlite().start(&[]);
    (0..20).for_each(|_| drop(server.publish("a.b", json!("x".repeat(500_000)))));
    let (install, copy) = (&server.install, server.install.path("copy"));
    wait_until("a backup is killed halfway", || {
        let _ = fs::remove_dir_all(&copy);
        let mut child = install.command(&["backup", "copy"]).stdout(Stdio::null()).spawn().unwrap();
        while length(&copy.join("hookgate.draft")) == 0 && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();
        copy.join("hookgate.draft").exists()
    });
    assert_says(&install.refusal(&["--data-dir", "copy"]), &["did not finish"]);
    assert_says(&fails(install, &["backup", "other", "--data-dir", "copy"]), &["did not finish"]);

    let running = File::open(copy.join("unfinished-backup")).unwrap();
    running.lock().unwrap();
    assert_says(&fails(install, &["backup", "copy"]), &["another backup"]);
    running.unlock().unwrap();
    fs::write(copy.join("notes.txt"), "mine").unwrap();
    assert_says(&fails(install, &["backup", "copy"]), &["not empty"]);
    fs::remove_file(copy.join("notes.txt")).unwrap();

    succeeds(install, &["backup", "copy"]);
    assert_eq!(install.start(&["--data-dir", "copy"]).list("/messages").len(), 20);
}

#[test]
fn a_copy_over_a_crashed_servers_files_is_refused_unharmed() {
    for is_plain_copy in [false, true] {
        let install = used();
        if is_plain_copy {
            copy_files(&install.data_dir(), &install.path("copy"));
        } else {
            succeeds(&install, &["backup", "copy"]);
        }
        let server = install.start(&[]);
        publish_many(&server, 50, json!("y".repeat(3000)));
        let install = crash_with_a_log(stop(server).start(&[]));
        copy_files(&install.path("copy"), &install.data_dir());

        let before = contents(&install.data_dir());
        assert_says(&install.refusal(&[]), &["another database", "delete", LOG]);
        assert_says(&fails(&install, &["backup", "mixed"]), &["another database"]);
        assert!(contents(&install.data_dir()) == before);
        fs::remove_file(file(&install, LOG)).unwrap();
        assert_eq!(install.start(&[]).list("/messages").len(), 50);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_folder_that_moved_to_postgres_is_refused_until_its_marker_is_deleted() {
    let (database, server) = (Database::create(), used().start(&[]));
    let migrate = ["migrate-to-postgres", "--database-url", &database.url];
    assert_says(&fails(&server.install, &migrate), &["already using"]);
    let install = stop(stop(server).start(&[]));

    succeeds(&install, &migrate);
    fails(&install, &migrate);
    for refusal in [
        install.refusal(&[]),
        fails(&install, &["backup", "copy"]),
        fails(&install, &["rotate-master-key"]),
    ] {
        assert_says(&refusal, &["To go back", "delete ./hookgate-data/moved-to-postgres"]);
    }
    fs::remove_file(file(&install, "moved-to-postgres")).unwrap();
    assert_eq!(install.start(&[]).list("/messages").len(), 50);
}
