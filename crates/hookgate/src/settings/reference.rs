//! Keeps `docs/settings.md` true, by generating it from the flags.

use std::{fmt::Write, fs};

use clap::{Arg, Args, Command};

use super::ServeArgs;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const INTRODUCTION: &str = "\
# Settings

<!-- Generated from the flags by `HOOKGATE_UPDATE_DOCS=1 cargo test -p hookgate settings_page`. -->

These are the flags of `hookgate serve`; none is required. Each is also a variable: `--data-dir` is
`HOOKGATE_DATA_DIR`, and a switch is `HOOKGATE_DEV=true`. A flag wins over its variable, and an
empty variable counts as unset. Give keys as variables, since other users of the machine can read a
command line.

A `TIME` is written like `30s`, `12h` or `90d`, and is at least a second. A `SIZE` is bytes, or
written like `512KiB` or `5MiB`. An endpoint's own settings are in [Sending](sending.md#endpoints).

Some limits bound others. If you set one above its bound, the server names both and does not start.
If you lower a bound, the defaults under it follow.
";

fn row(flag: &Arg) -> String {
    let name = flag.get_long().unwrap();
    let variable = format!("HOOKGATE_{}", name.to_uppercase().replace('-', "_"));
    assert_eq!(flag.get_env(), Some(variable.as_ref()), "--{name} has no variable to match");
    let value = flag.get_value_names().filter(|_| flag.get_action().takes_values());
    let value = value.map_or(String::new(), |names| format!(" {}", names[0]));
    let default = flag.get_default_values().first();
    let default = default.map_or(String::new(), |text| format!("`{}`", text.to_string_lossy()));
    format!("| `--{name}{value}` | {default} | {} |", flag.get_help().unwrap())
}

#[test]
fn the_settings_page_matches_the_flags() {
    let (mut page, mut section) = (INTRODUCTION.to_owned(), "");
    let command = ServeArgs::augment_args(Command::new("serve"));
    for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
        let heading = flag.get_help_heading().unwrap_or("Server");
        if heading != std::mem::replace(&mut section, heading) {
            write!(page, "\n## {heading}\n\n| Flag | Default | Meaning |\n| --- | --- | --- |\n")
                .unwrap();
        }
        writeln!(page, "{}", row(flag)).unwrap();
    }
    if std::env::var_os("HOOKGATE_UPDATE_DOCS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    let is_current = fs::read_to_string(PAGE).unwrap().lines().eq(page.lines());
    assert!(is_current, "docs/settings.md is stale: run this test with HOOKGATE_UPDATE_DOCS=1");
}
