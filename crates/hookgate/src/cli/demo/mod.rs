//! `hookgate demo`: the real server in a temporary folder, with customers played on loopback.
//!
//! Nothing in the console is made up: every row comes from a request that was really sent.

mod receivers;
mod traffic;

use std::{ffi::OsStr, io::Write, path::Path};

use anyhow::{Context, Result};
use clap::{Args, FromArgMatches};

use self::traffic::Traffic;
use crate::{process::signals, serve::Server, settings::ServeArgs};

#[derive(Args)]
pub struct Demo {
    /// The address of the gateway and its console [default: a free port]
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0", hide_default_value = true)]
    listen: String,
}

impl Demo {
    pub async fn run(self) -> Result<()> {
        // Unlike a server it ignores a second Ctrl-C, which would leave its folder behind.
        let mut signals = signals::channel()?;
        let folder = tempfile::Builder::new().prefix("hookgate-demo-").tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        let server = Server::start(&self.settings(folder.path())?).await?;
        let (url, key) = (server.url().to_owned(), server.admin_key().to_owned());

        let play = async {
            let traffic = Traffic::set_up(&url, &key, &receivers::start().await?).await?;
            welcome(&url, &key, folder.path())?;
            traffic.run().await
        };
        let mut played = Ok(());
        let stop = async {
            tokio::select! {
                failure = play => played = failure,
                _ = signals.recv() => {}
            }
        };
        let served = server.run_until(stop).await;
        folder.close().context("cannot remove the demo's folder")?;
        served.and(played)
    }

    /// Deaf to `HOOKGATE_*`, which could point the demo at a real database.
    fn settings(&self, folder: &Path) -> Result<ServeArgs> {
        let flags = ["demo", "--dev", "--listen", &self.listen, "--data-dir"].map(OsStr::new);
        let parser =
            ServeArgs::augment_args(clap::Command::new("demo")).mut_args(|flag| flag.env(None));
        let matches = parser.get_matches_from(flags.into_iter().chain([folder.as_os_str()]));
        Ok(ServeArgs::from_arg_matches(&matches)?)
    }
}

fn welcome(url: &str, key: &str, folder: &Path) -> std::io::Result<()> {
    writeln!(
        std::io::stdout(),
        "A throwaway Hookgate is sending and receiving webhooks on this machine. Some of them fail.

  Console   {url}/ui
  Key       {key}

Or watch from another terminal:

  {} tail --data-dir {}

Ctrl-C stops it and removes its data.",
        crate::shell::program(),
        crate::shell::shell_word(folder)
    )
}
