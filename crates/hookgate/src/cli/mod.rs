//! Every command but the server itself.
//!
//! The commands that manage a gateway are clients of its HTTP API and nothing more, so they work
//! alike on a local and a remote one, and the server alone decides what is valid. Results go to
//! standard output; remarks and progress go to standard error.

mod backup;
mod client;
mod configuration;
mod demo;
mod import;
mod input;
mod listen;
mod manage;
mod migrate;
mod output;
mod poll;
mod record;
mod send;
mod send_file;
mod sink;
mod tail;
mod trigger;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use clap_complete::Shell;

use self::{
    client::{Client, GatewayArgs},
    manage::{
        audit, dead_letters, deliveries, endpoints, erasures, event_types, events, keys, messages,
        portal, sources, tasks, tenants, transforms,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Run a throwaway gateway with live traffic, to look around the console
    Demo(demo::Demo),
    /// Run a local receiver that prints each webhook and checks its signature
    Sink(sink::Sink),
    /// Publish one message, or a JSON Lines file of them
    Send(Remote<send::Send>),
    /// Watch deliveries, or received events, as they happen
    Tail(Remote<tail::Tail>),
    /// Pass a source's events on to a URL on this machine
    Listen(Remote<listen::Listen>),
    /// Run a command for each delivery of a poll endpoint
    Poll(Remote<poll::Poll>),
    /// Send a correctly signed sample webhook, as a provider would
    Trigger(Remote<trigger::Trigger>),
    /// Manage the URLs that webhooks are sent to
    Endpoints(Box<Group<endpoints::Action>>),
    /// Try a script that changes an endpoint's requests
    Transforms(Group<transforms::Action>),
    /// Manage the catalogue of event types
    EventTypes(Group<event_types::Action>),
    /// Look at published messages
    Messages(Group<messages::Action>),
    /// Look at deliveries and their attempts; resend or cancel one
    Deliveries(Group<deliveries::Action>),
    /// Look at, replay, export, import or clear the deliveries that were given up
    DeadLetters(Group<dead_letters::Action>),
    /// Manage the providers that webhooks are received from
    Sources(Group<sources::Action>),
    /// Look at received events; forward one again, or erase it
    Events(Group<events::Action>),
    /// Look at long operations, such as replays and erasures, and their progress
    Tasks(Group<tasks::Action>),
    /// Manage tenants
    Tenants(Group<tenants::Action>),
    /// Manage API keys
    Keys(Group<keys::Action>),
    /// Let a tenant's customer into the portal
    Portal(Group<portal::Action>),
    /// Look at who changed what
    Audit(Group<audit::Action>),
    /// Erase all that mentions one person
    Erasures(Group<erasures::Action>),
    /// Make the gateway match a YAML file
    Apply(Remote<configuration::Apply>),
    /// Print the gateway's configuration as YAML, with variables in place of secrets
    Export(Remote<configuration::Export>),
    /// Bring in what Svix, NENE2 or NextPDF has stored
    Import(Group<import::Action>),
    /// Copy a SQLite installation, running or not, into a new folder
    Backup(backup::Backup),
    /// Copy a stopped SQLite installation into an empty PostgreSQL database
    MigrateToPostgres(migrate::Migrate),
    /// Print the completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

/// A command that talks to a gateway.
#[derive(Args)]
pub struct Remote<T: Args> {
    #[command(flatten)]
    command: T,
    #[command(flatten)]
    gateway: GatewayArgs,
}

/// Several such commands under one name.
#[derive(Args)]
pub struct Group<T: Subcommand> {
    #[command(subcommand)]
    action: T,
    #[command(flatten)]
    gateway: GatewayArgs,
}

impl Command {
    /// `program` describes the whole command line, for completions.
    pub async fn run(self, program: fn() -> clap::Command) -> Result<()> {
        // An error can quote a reply or a file, which is not ours to put on a terminal.
        self.dispatch(program).await.map_err(|error| {
            let lines: Vec<_> = format!("{error:#}").lines().map(output::printable).collect();
            anyhow!(lines.join("\n"))
        })
    }

    async fn dispatch(self, program: fn() -> clap::Command) -> Result<()> {
        match self {
            Self::Demo(demo) => demo.run().await,
            Self::Sink(sink) => sink.run().await,
            Self::Send(it) => it.command.run(&it.gateway.client()?).await,
            Self::Tail(it) => it.command.run(&it.gateway.client()?).await,
            Self::Listen(it) => it.command.run(&it.gateway.client()?).await,
            Self::Poll(it) => it.command.run(&it.gateway.client()?).await,
            Self::Trigger(it) => it.command.run(&it.gateway).await,
            Self::Endpoints(it) => it.action.run(&it.gateway.client()?).await,
            Self::Transforms(it) => it.action.run(&it.gateway.client()?).await,
            Self::EventTypes(it) => it.action.run(&it.gateway.client()?).await,
            Self::Messages(it) => it.action.run(&it.gateway.client()?).await,
            Self::Deliveries(it) => it.action.run(&it.gateway.client()?).await,
            Self::DeadLetters(it) => it.action.run(&it.gateway.client()?).await,
            Self::Sources(it) => it.action.run(&it.gateway.client()?).await,
            Self::Events(it) => it.action.run(&it.gateway.client()?).await,
            Self::Tasks(it) => it.action.run(&it.gateway.client()?).await,
            Self::Tenants(it) => it.action.run(&it.gateway.client()?).await,
            Self::Keys(it) => it.action.run(&it.gateway.client()?).await,
            Self::Portal(it) => it.action.run(&it.gateway.client()?).await,
            Self::Audit(it) => it.action.run(&it.gateway.client()?).await,
            Self::Erasures(it) => it.action.run(&it.gateway.client()?).await,
            Self::Apply(it) => it.command.run(&it.gateway.client()?).await,
            Self::Export(it) => it.command.run(&it.gateway.client()?).await,
            Self::Import(it) => it.action.run(&it.gateway.client()?).await,
            Self::Backup(backup) => backup.run(),
            Self::MigrateToPostgres(migrate) => migrate.run().await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut program(), "hookgate", &mut script);
                output::write(&script);
                Ok(())
            }
        }
    }
}
