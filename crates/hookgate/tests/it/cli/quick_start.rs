//! Runs the commands in `docs/quick-start.md`, and expects the output that the page shows.
//!
//! Only the ports differ, since the user may have a gateway and a sink on the usual ones.

use std::fs;

use super::shell::{Shell, eventually};

#[test]
fn the_quick_start_does_what_it_says() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/quick-start.md");
    let page = fs::read_to_string(page).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let blocks: Vec<_> = blocks.collect();
    let [("sh", serve), ("sh", sink), steps @ ..] = &blocks[..] else { panic!("{blocks:?}") };

    let shell = Shell::on_sqlite();
    let start = |line| shell.start(&format!("{} --listen 127.0.0.1:0", arguments(line)));
    let (gateway, sink) = (start(serve), start(sink));
    let (gateway_url, sink_url) = (gateway.url(), sink.url());

    let (mut terminal, mut read_up_to, mut checked) = (String::new(), [0, 0], 0);
    for (kind, block) in steps {
        let block = block
            .replace("http://127.0.0.1:8780", &gateway_url)
            .replace("http://127.0.0.1:8790", &sink_url);
        if *kind == "sh" {
            // A reader looks at each step's result before typing the next.
            shell.list_of(0, "deliveries list --status pending");
            terminal.extend(block.lines().map(|line| shell.ok(arguments(line))));
            continue;
        }
        let screens = || [terminal.clone(), sink.printed()];
        let shown = || {
            let mut screens = screens().into_iter().enumerate();
            screens.find_map(|(at, screen)| Some((at, find(&screen, read_up_to[at], &block)?)))
        };
        let (at, end) = eventually(|| format!("{block} in:\n{}", screens().join("\n")), shown);
        read_up_to[at] = end;
        checked += 1;
    }
    assert_eq!(checked, 7);
    assert_eq!(shell.list("dead-letters list --replayed true").len(), 1);
    assert_eq!(shell.list("events list").len(), 1);
}

/// Single quotes are all the syntax that the page may use, so that any shell reads it alike.
fn arguments(line: &str) -> &str {
    let mut unquoted = line.split('\'').step_by(2).flat_map(str::chars);
    assert!(unquoted.all(|c| c.is_alphanumeric() || " \n-./:".contains(c)), "{line}");
    line.strip_prefix("hookgate ").unwrap()
}

/// Where `expected` ends in `screen`. An ellipsis or a line break stands for any text.
fn find(screen: &str, from: usize, expected: &str) -> Option<usize> {
    let mut parts = expected.split(['…', '\n']).map(str::trim);
    parts.try_fold(from, |from, part| Some(from + screen[from..].find(part)? + part.len()))
}
