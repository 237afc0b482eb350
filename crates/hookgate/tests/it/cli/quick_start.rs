//! Runs the commands in `docs/quick-start.md`, and expects the output that the page shows.

use std::{fs, io::Write, process::Stdio};

use super::shell::{Running, Shell, eventually};

#[test]
fn the_quick_start_does_what_it_says() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/quick-start.md");
    let page = fs::read_to_string(page).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let blocks: Vec<_> = blocks.collect();
    let [("sh", serve), ("sh", sink), steps @ ..] = &blocks[..] else { panic!("{blocks:?}") };

    let shell = Shell::new();
    let on_a_free_port = |command: &str| {
        shell.start(&format!("{} --listen 127.0.0.1:0", command.strip_prefix("hookgate ").unwrap()))
    };
    let (gateway, sink) = (on_a_free_port(serve), on_a_free_port(sink));
    let (gateway_url, sink_url) = (gateway.url(), sink.url());
    let mut terminal =
        Running::start(shell.program("sh").arg("-e").env("no_proxy", "*").stdin(Stdio::piped()));
    let mut keyboard = terminal.child.stdin.take().unwrap();

    let (mut read_up_to, mut checked) = ([0, 0], 0);
    for (index, (kind, block)) in steps.iter().enumerate() {
        let screens = || [terminal.printed(), sink.printed()];
        if *kind == "sh" {
            // A reader looks at each step's result before typing the next.
            shell.list_of(0, "deliveries list --status pending");
            let commands = block
                .replace("http://127.0.0.1:8780", &gateway_url)
                .replace("http://127.0.0.1:8790", &sink_url);
            writeln!(keyboard, "{commands}\necho; echo step {index} done").unwrap();
            terminal.after(&format!("step {index} done"));
        } else {
            let shown = || {
                let mut screens = screens().into_iter().enumerate();
                screens.find_map(|(at, screen)| Some((at, find(&screen, read_up_to[at], block)?)))
            };
            let (at, end) = eventually(|| format!("{block} in:\n{}", screens().join("\n")), shown);
            read_up_to[at] = end;
            checked += 1;
        }
    }
    drop(keyboard);
    assert!(terminal.wait().success());
    assert_eq!(checked, 6);
    assert_eq!(shell.list("dead-letters list --replayed true").len(), 1);
    assert_eq!(shell.list("events list").len(), 1);
}

/// Where `expected` ends in `screen`. An ellipsis or a line break stands for any text.
fn find(screen: &str, from: usize, expected: &str) -> Option<usize> {
    let mut parts = expected.split(['…', '\n']);
    parts.try_fold(from, |from, part| Some(from + screen[from..].find(part)? + part.len()))
}
