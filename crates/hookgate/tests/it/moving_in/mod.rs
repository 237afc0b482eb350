//! Imports, through the command line. PHP's own files are tried in `tests/interop`.

mod dead_letters;
mod nene2;
mod nextpdf;
mod source_ids;
mod svix;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// What a command of the admin's has done.
struct Run {
    succeeded: bool,
    /// One for each kind of record.
    tallies: Vec<Value>,
    remarks: String,
}

fn command(server: &Server, line: &str) -> Command {
    let mut command = server.install.command(&Vec::from_iter(line.split(' ')));
    command.args(["--json", "--gateway", &server.url, "--key", &server.key]);
    command
}

fn run(server: &Server, line: &str) -> Run {
    let output = command(server, line).output().unwrap();
    let tallies = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    Run {
        succeeded: output.status.success(),
        tallies: tallies.map(Result::unwrap).collect(),
        remarks: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    /// Asserts how many of each kind were imported, already there, and refused.
    #[track_caller]
    fn counts(self, expected: &[[u64; 3]]) -> Self {
        let counts = |tally: &Value| {
            ["imported", "already_there", "refused"].map(|field| tally[field].as_u64().unwrap())
        };
        assert_eq!(Vec::from_iter(self.tallies.iter().map(counts)), expected, "{}", self.remarks);
        assert_eq!(
            self.succeeded,
            expected.iter().all(|counts| counts[2] == 0),
            "{}",
            self.remarks
        );
        self
    }

    #[track_caller]
    fn says(self, parts: &[&str]) {
        for part in parts {
            assert!(self.remarks.contains(part), "no {part:?} in {}", self.remarks);
        }
    }
}

fn write(server: &Server, name: &str, content: impl AsRef<[u8]>) {
    std::fs::write(server.install.path(name), content).unwrap();
}
