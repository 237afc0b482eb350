use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use super::shell::Shell;

#[test]
fn a_long_table_is_printed_page_by_page_under_one_heading() {
    let shell = Shell::new();
    let mut server = shell.serve();
    let line = |n| format!("{{\"event_type\": \"{}\", \"data\": 1}}\n", "a".repeat(n));
    shell.write("in.jsonl", line(1).repeat(2000) + &line(70).repeat(1000));
    shell.ok("send --file in.jsonl");

    let table = shell.ok("messages list --all");
    let rows = Vec::from_iter(table.lines().skip(1));
    assert_eq!(rows.len(), 3000);
    assert!(rows.iter().all(|row| row.len() == rows[0].len()), "{}\n{}", rows[0], rows[2999]);

    // One page is more than a pipe holds, so the command cannot have asked for the second yet.
    let mut list = shell.command("messages list --all");
    let mut list = list.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(list.stdout.take().unwrap()).lines();
    lines.next().unwrap().unwrap();
    server.signal("KILL");
    assert_eq!(lines.count(), 1000);
    assert!(!list.wait().unwrap().success());
}
