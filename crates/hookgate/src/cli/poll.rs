//! `hookgate poll`: a worker that runs a command for each delivery of a poll endpoint.
//!
//! It takes one delivery at a time, so none uses up its lease waiting for another's command. A
//! command is killed when its lease ends, because another worker may then be given the same delivery.

use std::{
    io::{self, ErrorKind, Write},
    process::{Command, Stdio},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use futures_util::future::join_all;
use serde_json::{json, value::RawValue};
use tokio::{sync::watch, task::spawn_blocking};

use super::{Client, input, output, record::Record};
use crate::process::{self, signals};

/// Under the time after which a proxy, or our own client, gives up on a silent connection.
const WAIT_SECONDS: u64 = 25;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// What the command is told, and the delivery's field that holds it.
const VARIABLES: [(&str, &str); 10] = [
    ("HOOKGATE_DELIVERY_ID", "id"),
    ("HOOKGATE_EVENT_TYPE", "event_type"),
    ("HOOKGATE_ATTEMPT", "attempt"),
    ("HOOKGATE_TIMESTAMP", "timestamp"),
    ("HOOKGATE_ORDERING_KEY", "ordering_key"),
    ("HOOKGATE_MESSAGE_ID", "message_id"),
    ("HOOKGATE_SOURCE_ID", "source_id"),
    ("HOOKGATE_EVENT_ID", "source_event_id"),
    ("HOOKGATE_HEADERS", "headers"),
    // OpenTelemetry's SDKs know it by this name.
    ("TRACEPARENT", "traceparent"),
];

#[derive(Args)]
#[command(after_help = "Give the poll endpoint's token as HOOKGATE_KEY or --key.")]
pub struct Poll {
    /// Gets each body on standard input; if it exits 0, the delivery has succeeded
    #[arg(last = true, required = true)]
    command: Vec<String>,
    /// How long the command may take, such as 90 or 10m
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = input::seconds)]
    lease: u64,
    /// How many commands may run at one time
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=256))]
    concurrency: u32,
    /// Exit once nothing is due, instead of waiting for more
    #[arg(long)]
    drain: bool,
}

impl Poll {
    pub async fn run(self, client: &Client) -> Result<()> {
        // Finding this out from the first delivery would spend one of its attempts.
        let program = &self.command[0];
        ensure!(
            which::which(program).is_ok(),
            "cannot run {program}: there is no such program, or it is not executable"
        );
        let (stop, this) = (watch::Sender::new(false), Arc::new(self));
        let on_signal = stop.clone();
        signals::on_each(move |_| {
            if on_signal.send_replace(true) {
                process::exit(process::INTERRUPTED);
            }
        })?;
        // With no second try, so that a wrong address or token is reported at once.
        let check = json!({ "limit": 0, "lease_seconds": this.lease });
        client.post("poll").fields(check).bytes().await?;
        output::remark("Polling for deliveries. Ctrl-C stops.");

        let worker = async |_| {
            // The others finish what they have begun.
            this.work(client, stop.subscribe()).await.inspect_err(|_| _ = stop.send_replace(true))
        };
        join_all((0..this.concurrency).map(worker)).await.into_iter().collect()
    }

    async fn work(
        self: &Arc<Self>,
        client: &Client,
        mut stop: watch::Receiver<bool>,
    ) -> Result<()> {
        let wait = if self.drain { 0 } else { WAIT_SECONDS };
        let request = json!({ "limit": 1, "wait_seconds": wait, "lease_seconds": self.lease });
        loop {
            let take = async |client: &Client| client.post("poll").fields(&request).record().await;
            let mut reply = tokio::select! {
                biased;
                _ = stop.wait_for(|stops| *stops) => return Ok(()),
                reply = client.outlasting_outages(take) => reply?,
            };
            match reply.take_list("deliveries").pop() {
                Some(delivery) => self.handle(client, delivery).await?,
                None if self.drain => return Ok(()),
                None => {}
            }
        }
    }

    async fn handle(self: &Arc<Self>, client: &Client, delivery: Record) -> Result<()> {
        let (id, event_type, this) =
            (delivery.text("id"), delivery.text("event_type"), self.clone());
        let lease = format!("{id}:{}", delivery.get::<i64>("attempt").unwrap_or_default());
        let outcome = spawn_blocking(move || this.run_command(&delivery)).await?;
        let report = match outcome {
            Ok(_) => json!({ "ack": [id], "limit": 0 }),
            Err(_) => json!({ "fail": [lease], "limit": 0 }),
        };
        client
            .outlasting_outages(async |client| client.post("poll").fields(&report).bytes().await)
            .await?;

        let verdict = match outcome {
            Ok(()) => "acknowledged".into(),
            // Going on would spend the attempts of every delivery.
            Err(error) if error.is::<CannotStart>() => return Err(error),
            Err(error) => format!("failed: {error:#}"),
        };
        output::remark(format_args!("{}  {id}  {event_type} -> {verdict}", output::clock()));
        Ok(())
    }

    fn run_command(&self, delivery: &Record) -> Result<()> {
        let (started, body) = (Instant::now(), body(delivery)?);
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::piped()).env_remove("HOOKGATE_KEY");
        command.envs(VARIABLES.map(|(name, field)| (name, delivery.text(field).replace('\0', ""))));

        let mut child = command.spawn().map_err(|cause| match cause.kind() {
            // Only this delivery's variables are too large.
            ErrorKind::ArgumentListTooLong => anyhow::Error::from(cause),
            _ => CannotStart { program: self.command[0].clone(), cause }.into(),
        })?;
        // On a thread, and with no word of a failure, since a command need not read its input.
        let mut input = child.stdin.take().context("the command has no input")?;
        thread::spawn(move || input.write_all(&body));

        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed().as_secs() >= self.lease {
                child.kill().and(child.wait())?;
                bail!(
                    "the command was killed, as its lease of {} s ran out; --lease gives it longer",
                    self.lease
                );
            }
            thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(1), LONGEST_PAUSE));
        };
        if status.success() { Ok(()) } else { bail!("{status}") }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot run {program}: {cause}. A script must start with a #! line, and have Unix line ends"
)]
struct CannotStart {
    program: String,
    cause: io::Error,
}

/// A message's data as it was published, or an event's body as it arrived.
fn body(delivery: &Record) -> Result<Vec<u8>> {
    if let Some(exact) = delivery.get::<String>("payload_base64") {
        return Ok(BASE64_STANDARD.decode(exact)?);
    }
    let text = match delivery.get::<String>("message_id") {
        Some(_) => delivery.get::<Box<RawValue>>("payload").map(|json| json.get().to_owned()),
        None => delivery.get("payload"),
    };
    text.map(String::into_bytes).context("the delivery has no payload")
}
