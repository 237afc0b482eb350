//! `hookgate dead-letters import`. The gateway takes each line of an export as it stands.

use std::{io::BufRead, path::PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serde_json::value::RawValue;

use super::upload::{Item, Kind, Mode, Sink, Upload};
use crate::cli::{Client, input};

#[derive(Args)]
pub struct DeadLetters {
    /// JSON Lines, as `dead-letters export` writes them
    file: PathBuf,
    #[command(flatten)]
    mode: Mode,
}

impl DeadLetters {
    pub async fn run(self, client: &Client) -> Result<()> {
        let (file, length) = input::open_text(&self.file)?;
        let mut upload = Upload::new(client.across_tenants().await?, self.mode);
        let read = move |sink: &mut Sink| {
            sink.bar.set_length(length);
            for (line, number) in file.split(b'\n').zip(1_u64..) {
                let line = line.with_context(|| format!("cannot read {}", self.file.display()))?;
                sink.bar.inc(line.len() as u64 + 1);
                if !line.trim_ascii().is_empty() {
                    let name = format!("line {number}");
                    sink.push(Item { name, key: String::new(), json: json(&line) })?;
                }
            }
            Ok(())
        };
        upload.send(Kind::DeadLetters, read).await?;
        upload.finish()
    }
}

fn json(line: &[u8]) -> Result<String> {
    let json: &RawValue =
        serde_json::from_str(input::json_text(line)?).context("not valid JSON")?;
    Ok(json.get().into())
}
