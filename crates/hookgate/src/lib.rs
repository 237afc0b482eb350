//! Hookgate: a self-hosted gateway that sends and receives webhooks.
//!
//! This crate is the `hookgate` program. To send or verify webhooks from Rust, use `hookgate-webhook`.

mod address_file;
mod api;
mod cli;
mod console;
mod data_folder;
mod http_client;
mod keys;
mod process;
mod serve;
mod settings;
mod shell;
mod sso;
mod version;
mod yaml;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

/// A self-hosted gateway that sends and receives webhooks.
#[derive(Parser)]
#[command(name = "hookgate", version = version::VERSION)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway
    Serve(Box<settings::ServeArgs>),
    /// Encrypt all stored secrets with a new master key; stop the servers first
    RotateMasterKey(keys::RotateArgs),
    #[command(flatten)]
    Client(Box<cli::Command>),
}

#[doc(hidden)]
pub fn main() {
    if std::env::args_os().nth(1).is_some_and(|word| word == hookgate_gateway::SCRIPT_COMMAND) {
        std::process::exit(hookgate_gateway::run_scripts().is_err().into());
    }
    let given = settings::without_empty_variables(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&given).unwrap_or_else(|mistake| mistake.exit());
    let outcome = run(cli.command, &given);
    if let Err(error) = &outcome {
        process::streams::ERRORS.push(format!("error: {error:#}\n"));
    }
    process::exit(outcome.is_err().into())
}

fn run(mut command: Command, given: &ArgMatches) -> anyhow::Result<()> {
    if cfg!(feature = "fips") && !hookgate_webhook::fips_mode() {
        anyhow::bail!("this is a FIPS build, but its cryptographic module is not in FIPS mode");
    }
    if let (Command::Serve(args), Some((_, given))) = (&mut command, given.subcommand()) {
        serve::prepare(args, given)?;
    }
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(hookgate_gateway::worker_threads()).enable_all();
    let runtime = runtime.build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(*args).await,
            Command::RotateMasterKey(args) => keys::rotate(args).await,
            Command::Client(command) => command.run(Cli::command).await,
        }
    });
    // After a failure, tasks may be stuck, and must not keep the process from exiting.
    runtime.shutdown_background();
    outcome
}
