//! The program among its surroundings: connections, signals, streams, limits and variables.

mod addresses;
mod connections;
mod logs;
mod open_files;
mod settings;
mod signals;

use std::process::Command;

use serde_json::json;

use crate::{
    cli::shell::{Running, Shell, assert_has},
    support::*,
};

const RECEIVE: &str = "/sources/1/receive";

/// A shell script in which `$0` is the binary.
fn script(install: &Install, script: &str) -> Command {
    let mut shell = Command::new("sh");
    install.configure(&mut shell).args(["-c", script]).arg(binary());
    shell
}

/// The header lines with which a generic source whose secret is `secret` takes this body.
fn signed(body: &str) -> String {
    let signature = hmac_hex("secret", body.as_bytes());
    format!("X-Webhook-Signature: sha256={signature}\r\nContent-Length: {}", body.len())
}
