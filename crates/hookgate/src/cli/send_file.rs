//! `hookgate send --file`: a JSON Lines file, in batches.
//!
//! Batches go one at a time and each is all or none, so whatever stops the command, what was sent
//! is the start of the file and the user can be told the exact line to go on from. Lines are put
//! into the request as they are written, which keeps `data` byte for byte.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
    pin::pin,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    Client,
    client::Refusal,
    input,
    output::{self, counted},
};
use crate::http_client::NoReply;
use crate::process::{self, signals};

/// Well under a gateway's default limit for a request. A longer line goes alone.
const BATCH_BYTES: usize = 1 << 20;
/// The most that any gateway takes. It keeps a file without line breaks from filling the memory.
const LINE_BYTES: u64 = 512 << 20;
/// A longer line is read further only if it starts like a message.
const LINE_START_BYTES: u64 = 64 << 10;
const SHAPE: &str = r#"each line must be one object, like {"event_type": "a.b", "data": {}}"#;
/// How long an interrupt waits for the batch under way. `docker stop` allows 10 s.
const LAST_ANSWER_PATIENCE: Duration = Duration::from_secs(5);

pub async fn send(client: &Client, path: &Path, from_line: u64, batch_size: usize) -> Result<()> {
    let (file, length): (Box<dyn Read + Send>, _) = if path == Path::new("-") {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let length = Some(file.metadata()?.len()).filter(|length| *length > 0);
        (Box::new(file), length)
    };
    let mut signals = signals::channel()?;

    // On a thread of its own, because a pipe can keep a read waiting past an interrupt.
    let (batches, mut queue) = mpsc::channel(1);
    thread::spawn(move || {
        let emit = |batch| batches.blocking_send(Ok(batch)).map_err(|_| anyhow!("stopped"));
        if let Err(error) = read(BufReader::new(file), from_line, batch_size, emit) {
            let _ = batches.blocking_send(Err(error));
        }
    });

    let mut sent = Sent::new(from_line.max(1), output::progress_bar(length));
    let outcome = async {
        loop {
            let batch = tokio::select! {
                biased;
                _ = signals.recv() => bail!("interrupted"),
                batch = queue.recv() => batch,
            };
            let Some(batch) = batch else { return Ok(()) };
            let mut adding = pin!(sent.add(client, batch?));
            tokio::select! {
                added = &mut adding => added?,
                // The answer is worth a short wait, since it settles where to go on from.
                _ = signals.recv() => {
                    output::remark("Waiting a moment for the gateway's answer. Ctrl-C stops at once.");
                    tokio::select! {
                        added = adding => added?,
                        _ = signals.recv() => {}
                        () = tokio::time::sleep(LAST_ANSWER_PATIENCE) => {}
                    }
                    bail!("interrupted");
                }
            }
        }
    };
    let outcome = outcome.await;
    sent.bar.finish_and_clear();

    // Printing ends the program if its output is closed, and what was sent must be told even then.
    let success = format!("Sent {}.", sent.count());
    process::say_at_exit(Some(if outcome.is_ok() { success.clone() } else { sent.account() }));
    let summary = json!({ "sent": sent.messages, "next_line": sent.next_line });
    if outcome.is_ok() {
        client.output.line(&summary, success);
        process::say_at_exit(None);
    } else if client.output == output::Output::Json {
        client.output.line(&summary, "");
    }
    outcome
}

#[derive(Default)]
struct Batch {
    /// The line number of each message.
    lines: Vec<u64>,
    /// The messages, with commas between them.
    messages: String,
    /// How much of the file has been read once this is sent.
    position: u64,
}

fn read(
    mut file: impl BufRead,
    from_line: u64,
    batch_size: usize,
    emit: impl Fn(Batch) -> Result<()>,
) -> Result<()> {
    let (mut batch, mut position) = (Batch::default(), 0);
    for number in 1.. {
        let mut line = Vec::new();
        let length = match number < from_line {
            true => file.skip_until(b'\n').context("cannot be read"),
            false => read_line(&mut file, &mut line),
        };
        let length = length.with_context(|| format!("line {number}"))?;
        if length == 0 {
            break;
        }
        position += length as u64;
        let Some(message) = message(&line).with_context(|| format!("line {number}"))? else {
            continue;
        };
        if !batch.lines.is_empty() && batch.messages.len() + message.len() > BATCH_BYTES {
            emit(std::mem::take(&mut batch))?;
        }
        batch.messages.extend([if batch.lines.is_empty() { "" } else { "," }, message]);
        batch.lines.push(number);
        batch.position = position;
        if batch.lines.len() == batch_size {
            emit(std::mem::take(&mut batch))?;
        }
    }
    if batch.lines.is_empty() { Ok(()) } else { emit(batch) }
}

/// Returns its length. A whole JSON array on one line is refused before it fills the memory.
fn read_line(file: &mut impl BufRead, line: &mut Vec<u8>) -> Result<usize> {
    let mut read =
        |most, line: &mut _| file.take(most).read_until(b'\n', line).context("cannot be read");
    if read(LINE_START_BYTES, line)? as u64 == LINE_START_BYTES && !line.ends_with(b"\n") {
        let start = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
        ensure!(matches!(start, [] | [b'{', ..]), "not a JSON object: {SHAPE}");
        read(LINE_BYTES - LINE_START_BYTES, line)?;
        ensure!((line.len() as u64) < LINE_BYTES, "over the limit of {LINE_BYTES} bytes");
    }
    Ok(line.len())
}

/// `None` for a blank line.
fn message(line: &[u8]) -> Result<Option<&str>> {
    let text = input::json_text(line)?;
    if text.is_empty() {
        return Ok(None);
    }
    ensure!(text.starts_with('{'), "not a JSON object: {SHAPE}");
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(Some(text)) };
    ensure!(!text.contains('\r'), "a lone CR does not end a line: save the file with LF or CRLF");
    ensure!(!error.is_eof(), "the object does not end on this line: {SHAPE}");
    // A full parse is slower and stricter, but has better words for the same mistake.
    let fuller = serde_json::from_str::<Value>(text).err();
    let error = fuller.filter(|it| it.column() == error.column()).unwrap_or(error);
    let rest = text.get(error.column().saturating_sub(1)..).unwrap_or_default();
    let cause = error.to_string().replace("line 1 ", "");
    bail!("not valid JSON: {cause}: {}", output::shortened(rest))
}

/// How far the file has got.
struct Sent {
    first_line: u64,
    next_line: u64,
    messages: usize,
    /// The last line of a batch that has gone out and has no clear answer.
    in_doubt_until: Option<u64>,
    bar: ProgressBar,
}

impl Sent {
    fn new(first_line: u64, bar: ProgressBar) -> Self {
        Self { first_line, next_line: first_line, messages: 0, in_doubt_until: None, bar }
    }

    async fn add(&mut self, client: &Client, batch: Batch) -> Result<()> {
        let (first, last) = (batch.lines[0], batch.lines[batch.lines.len() - 1]);
        let body = format!(r#"{{"messages":[{}]}}"#, batch.messages);
        self.in_doubt_until = Some(last);
        let mut reply = match client.post("messages").at("batch").body(body).record().await {
            Ok(reply) => reply,
            Err(error) => {
                let refusal = error.downcast_ref::<Refusal>();
                let is_certain =
                    refusal.is_some_and(|refusal| {
                        !refusal.status.is_server_error() || refusal.problem.code == "overloaded"
                    }) || matches!(error.downcast_ref(), Some(NoReply::Unreachable(..)));
                self.in_doubt_until = (!is_certain).then_some(last);
                return Err(refusal
                    .and_then(|refusal| blame(refusal, &batch.lines))
                    .unwrap_or_else(|| error.context(lines(first, last))));
            }
        };
        for (line, accepted) in batch.lines.iter().zip(reply.take_list("messages")) {
            for warning in accepted.warnings() {
                self.bar
                    .suspend(|| output::remark(format_args!("Warning: line {line}: {warning}")));
            }
        }
        self.in_doubt_until = None;
        self.next_line = last + 1;
        self.messages += batch.lines.len();
        self.bar.set_position(batch.position);
        self.bar.set_message(self.count());
        Ok(())
    }

    fn count(&self) -> String {
        counted(self.messages, "message", "messages")
    }

    fn account(&self) -> String {
        let next = self.next_line;
        let sent = match self.messages {
            0 if self.in_doubt_until.is_none() => {
                return format!("Nothing was sent: go on with --from-line {next}.");
            }
            0 => String::new(),
            _ => format!("Sent {} ({}). ", lines(self.first_line, next - 1), self.count()),
        };
        match self.in_doubt_until {
            None => format!("{sent}Nothing later was sent: go on with --from-line {next}."),
            Some(last) => format!(
                "{sent}The gateway has either all of {} or none. Nothing later was sent: go on with --from-line {next}, which can repeat messages that have no idempotency_key.",
                lines(next, last)
            ),
        }
    }
}

/// Turns the gateway's `messages[3].event_type` into the line that the message is on.
fn blame(refusal: &Refusal, lines: &[u64]) -> Option<anyhow::Error> {
    let (index, cause) = refusal.problem.detail.strip_prefix("messages[")?.split_once(']')?;
    let line = lines.get(index.parse::<usize>().ok()?)?;
    Some(anyhow!("line {line}: {}", cause.trim_start_matches(['.', ':', ' '])))
}

fn lines(first: u64, last: u64) -> String {
    if first == last { format!("line {first}") } else { format!("lines {first} to {last}") }
}
