//! An empty variable counts as unset, because Compose and systemd pass one for a missing value.

use std::{env, ffi::OsStr};

use clap::{Arg, Command};

/// The exception. It stays empty and is refused, or a script that lacks its customer's name would
/// act for the tenant `default`.
const TENANT: &str = "HOOKGATE_TENANT";

/// The value of a variable that no flag of this command reads.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn without_empty_variables(command: Command) -> Command {
    let is_empty =
        |name: &OsStr| name != TENANT && env::var_os(name).is_some_and(|value| value.is_empty());
    let unset_if_empty =
        |flag: Arg| if flag.get_env().is_some_and(is_empty) { flag.env(None) } else { flag };
    command.mut_args(unset_if_empty).mut_subcommands(without_empty_variables)
}
