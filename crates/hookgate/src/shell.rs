//! Writes the words of a command that the server or the command line suggests to its user.

use std::path::Path;

/// A path as it must be typed in a command that we suggest.
pub fn shell_word(path: impl AsRef<Path>) -> String {
    let path = path.as_ref().to_string_lossy();
    if path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return path.into();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

/// This program as it was started: after `cargo run` it is not on the `PATH`.
pub fn program() -> String {
    std::env::args_os().next().map_or("hookgate".into(), shell_word)
}
