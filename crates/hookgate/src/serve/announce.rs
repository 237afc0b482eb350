//! Logs, and what the server says when it starts.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{
    data_folder::ADMIN_KEY_FILE,
    process::streams,
    settings::{LogFormat, ServeArgs},
    shell::{program, shell_word},
};

pub fn start_logging(args: &ServeArgs) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| &streams::ERRORS)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match args.log_format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // Other crates' details can hold what they were asked to send.
    let ours = Targets::new()
        .with_target("hookgate", args.log_level)
        .with_default(args.log_level.min(LevelFilter::ERROR));
    tracing_subscriber::registry().with(lines).with(ours).init();
    // The usual hook writes to standard error itself, and so could wait for ever.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// It says where the key is, and never what it is.
pub fn started(args: &ServeArgs, url: &str, public: Option<&str>, admin_key: &str) {
    let key_file = args.store.data_dir.join(ADMIN_KEY_FILE);
    let data = args
        .store
        .database_url
        .as_ref()
        .map_or(args.store.data_dir.display().to_string(), |_| "PostgreSQL".into());

    if args.sending.dev {
        tracing::warn!("--dev is on: every tenant may send over plain HTTP and to loopback");
    }
    if admin_key.len() < 16 {
        tracing::warn!("the admin key is short enough to guess");
    }
    if args.log_format == LogFormat::Json {
        return tracing::info!(url, public, data, version = crate::version::VERSION, "listening");
    }
    let (key_place, key) = match args.admin_key {
        Some(_) => ("as given".into(), "$HOOKGATE_ADMIN_KEY".into()),
        None => (format!("in {}", key_file.display()), format!("$(cat {})", shell_word(&key_file))),
    };
    let public = public
        .map(|url| format!("  Public     {url} (receive, poll and portal routes only)\n"))
        .unwrap_or_default();
    // On a terminal, the warnings belong above this.
    streams::ERRORS.wait_until_written();
    streams::OUTPUT.push(format!(
        "Hookgate {version} is listening on {url}

  Console    {url}/ui
  API docs   {url}/docs
{public}  Admin key  {key_place}
  Data       {data}

Try it:
  curl {url}/messages -H \"Authorization: Bearer {key}\" \\
    -d '{{\"event_type\": \"invoice.paid\", \"data\": {{\"amount\": 4200}}}}'
Or see it at work, with endpoints and traffic of its own: {program} demo

",
        program = program(),
        version = env!("CARGO_PKG_VERSION"),
    ));
}
