//! Backups, restores, and data folders that have come to harm.

mod backups;
mod erasure;
mod files;
mod keys;
mod restores;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use crate::support::*;

const DATABASE: &str = "hookgate.db";
const LOG: &str = "hookgate.db-wal";

fn file(install: &Install, name: &str) -> PathBuf {
    install.data_dir().join(name)
}

fn stop(mut server: Server) -> Install {
    assert!(server.terminate().success());
    server.kill()
}

/// A stopped installation on SQLite with 50 messages.
fn used() -> Install {
    let server = Install::sqlite().start(&[]);
    publish_many(&server, 50, json!("x".repeat(3000)));
    stop(server)
}

/// Kills the server while its write-ahead log holds a new message.
fn crash_with_a_log(server: Server) -> Install {
    // A reader keeps checkpoints from emptying the log. A read-only one makes none as it closes.
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
    let reader =
        rusqlite::Connection::open_with_flags(file(&server.install, DATABASE), flags).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM messages").unwrap();
    server.publish(
        "last.words",
        json!(String::from_iter((0..100_000).map(|_| fastrand::alphanumeric()))),
    );
    let install = server.kill();
    drop(reader);
    assert!(length(&file(&install, LOG)) > 0);
    install
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Over whatever is there, as `cp from/* to` does.
fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in contents(from).keys() {
        fs::copy(path, to.join(path.file_name().unwrap())).unwrap();
    }
}

#[track_caller]
fn outcome(command: &mut Command, success: bool) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.success(), success, "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[track_caller]
fn succeeds(install: &Install, args: &[&str]) -> String {
    outcome(&mut install.command(args), true)
}

#[track_caller]
fn fails(install: &Install, args: &[&str]) -> String {
    outcome(&mut install.command(args), false)
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in {text:?}");
}
