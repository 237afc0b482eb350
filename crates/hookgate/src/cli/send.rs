//! `hookgate send`. The data is checked to be JSON, and then sent as the bytes that were given.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use http::HeaderValue;
use serde::Serialize;
use serde_json::{Map, Value, value::RawValue};

use super::{Client, client::given_fields, input, output, send_file};

#[derive(Args)]
pub struct Send {
    /// Such as invoice.paid
    #[arg(required_unless_present = "file")]
    event_type: Option<String>,
    /// Any JSON; @FILE reads a file, and @- standard input
    #[arg(default_value = "{}", allow_negative_numbers = true)]
    data: String,
    #[command(flatten)]
    options: Options,
    /// Makes a repeat of this command harmless
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,

    /// A JSON Lines file with a message on each line; - is standard input
    #[arg(long, short, conflicts_with_all = ["event_type", "Options", "idempotency_key"])]
    file: Option<PathBuf>,
    /// Skip the lines before this one, to go on after a stop
    #[arg(long, value_name = "LINE", default_value_t = 1, conflicts_with = "event_type")]
    from_line: u64,
    /// The most messages in one request
    #[arg(long, value_name = "COUNT", default_value_t = 500, conflicts_with = "event_type")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    batch_size: u32,
}

#[derive(Args, Serialize)]
struct Options {
    /// The job that the event is about
    #[arg(long, value_name = "ID")]
    job_id: Option<String>,
    /// Ordered endpoints get messages with the same key one at a time
    #[arg(long, value_name = "KEY")]
    ordering_key: Option<String>,
    /// Endpoints that have channels get it only if they share one of these
    #[arg(long, value_name = "CHANNELS", value_delimiter = ',')]
    channels: Option<Vec<String>>,
    /// When the event happened [default: now]
    #[arg(long, value_name = "TIME")]
    timestamp: Option<String>,
    /// Deliver no sooner than this
    #[arg(long, value_name = "TIME")]
    deliver_at: Option<String>,
}

#[derive(Serialize)]
struct Message {
    event_type: Option<String>,
    data: Box<RawValue>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl Send {
    pub async fn run(self, client: &Client) -> Result<()> {
        if let Some(file) = self.file {
            return send_file::send(client, &file, self.from_line, self.batch_size as usize).await;
        }
        let message = Message {
            event_type: self.event_type,
            data: input::json(&self.data).context("the data")?,
            options: given_fields(self.options),
        };
        let key = self.idempotency_key.map(HeaderValue::try_from).transpose();
        let key = key.context("--idempotency-key has a control character in it")?;
        let call = client.post("messages").header("idempotency-key", key);
        let reply = call.body(serde_json::to_vec(&message)?).record().await?;
        let sentence = format!("Published {} with {}.", reply.text("id"), reply.deliveries());
        client.output.line(&reply, sentence);
        for warning in reply.warnings() {
            output::remark(format_args!("Warning: {warning}"));
        }
        Ok(())
    }
}
