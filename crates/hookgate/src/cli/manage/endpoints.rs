use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Number, Value, json};

use super::{
    Client, Column, Deletion, Extent, Metadata, Period, Reset, Rotation, Search, Secret, SourceId,
    as_object,
    authentication::Authentication,
    input,
    output::{counted, remark},
    tasks::{self, Outcome},
    transforms::Variables,
};
use crate::cli::record::Record;

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("HEALTH", "health.status"),
    ("KIND", "kind"),
    ("FORMAT", "format"),
    ("EVENTS", "events"),
    ("SOURCE", "source_id"),
    ("URL", "url"),
];

#[derive(Subcommand)]
pub enum Action {
    /// List endpoints
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show an endpoint and its health
    Get { id: String },
    /// Add an endpoint; a generated secret is shown this once
    Create(NewEndpoint),
    /// Change an endpoint
    #[command(mut_arg("secret", |secret| secret.help("A new signing secret, which ends all earlier ones at once")))]
    Update {
        id: String,
        #[command(flatten)]
        changes: Changes,
        #[command(flatten)]
        reset: Reset,
    },
    /// Let its deliveries queue up
    Pause { id: String },
    /// Send again after a pause
    Resume { id: String },
    /// Deactivate an endpoint, and cancel what is pending for it
    Delete {
        id: String,
        #[command(flatten)]
        how: Deletion,
    },
    /// Replace its secret
    RotateSecret {
        id: String,
        #[command(flatten)]
        rotation: Rotation,
    },
    /// Send it a sample event now; fails unless it answers with a success
    Test {
        id: String,
        /// The sample's type
        #[arg(long, value_name = "TYPE")]
        event_type: Option<String>,
    },
    /// Queue the messages that it missed
    #[command(mut_arg("since", |since| since.required(true)))]
    Backfill {
        id: String,
        #[command(flatten)]
        period: Period,
    },
    /// Send it all that it did not get: its dead letters, and the messages that it missed
    #[command(mut_arg("since", |since| since.required(true)))]
    Recover {
        id: String,
        #[command(flatten)]
        period: Period,
    },
}

#[derive(Args, Serialize)]
pub struct Filter {
    /// Only the active ones, or only the others
    #[arg(long, value_name = "BOOL")]
    active: Option<bool>,
    /// Only those that forward this source
    #[arg(long = "source", value_name = "ID")]
    source_id: Option<SourceId>,
    /// Only those that need attention
    #[arg(long, num_args = 0, default_missing_value = "true")]
    troubled: Option<bool>,
    #[command(flatten)]
    #[serde(flatten)]
    search: Search,
}

#[derive(Args, Serialize)]
pub struct NewEndpoint {
    /// Where to send
    #[arg(required_unless_present = "kind")]
    url: Option<String>,
    /// With poll, it has no URL, and workers fetch its deliveries with a token [default: http]
    #[arg(long, value_parser = ["http", "poll"])]
    kind: Option<String>,
    /// Its id [default: a generated one]
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    secret: Secret,
    /// Forward this source's events, instead of sending published messages
    #[arg(long = "source", value_name = "ID")]
    source_id: Option<SourceId>,
    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Args, Serialize)]
pub struct Changes {
    /// Send to this URL from now on
    #[arg(long)]
    url: Option<String>,
    /// Activate or deactivate it
    #[arg(long, value_name = "BOOL")]
    active: Option<bool>,
    #[command(flatten)]
    secret: Secret,
    #[command(flatten)]
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Args, Serialize)]
struct Settings {
    /// A note for people
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Event types, or patterns such as 'invoice.*' [default: all]
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    events: Option<Vec<String>>,
    /// Only messages that share one of these channels [default: all]
    #[arg(long, value_name = "CHANNELS", value_delimiter = ',')]
    channels: Option<Vec<String>>,
    /// Only messages whose data matches this JSON
    #[arg(long, value_name = "JSON", value_parser = input::json::<Value>)]
    filter: Option<Value>,
    /// nextpdf, standard, svix or custom
    #[arg(long)]
    format: Option<hookgate_gateway::Format>,
    /// How the format custom signs, as JSON or @FILE
    #[arg(long, value_name = "JSON", value_parser = input::json::<Value>)]
    custom: Option<Value>,
    /// With false, the body is the data alone [default: true, except in the format svix]
    #[arg(long, value_name = "BOOL")]
    envelope: Option<bool>,
    #[command(flatten)]
    retry: Retry,
    /// transient, or any to retry every 4xx but 410 and unknown host names too
    #[arg(long, value_name = "FAILURES")]
    retry_on: Option<hookgate_gateway::RetryOn>,
    /// 4xx statuses to retry as well
    #[arg(long, value_name = "STATUSES", value_delimiter = ',')]
    retry_statuses: Option<Vec<u16>>,
    /// How long to wait for a reply
    #[arg(long, value_name = "SECONDS")]
    timeout_seconds: Option<Number>,
    /// The most requests at one time
    #[arg(long, value_name = "COUNT")]
    max_concurrency: Option<u32>,
    /// The most requests in a second
    #[arg(long, value_name = "COUNT")]
    rate_limit: Option<Number>,
    /// Send one at a time for each ordering key
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    ordered: Option<bool>,
    /// Add each forwarded event's query to the URL
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    forward_query: Option<bool>,
    /// Send the trace's context in a traceparent header
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    propagate_trace: Option<bool>,
    /// JavaScript that changes each request, or @FILE
    #[arg(long, value_name = "SCRIPT", value_parser = input::script)]
    transform: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    variables: Variables,
    #[command(flatten)]
    #[serde(flatten)]
    authentication: Authentication,
    /// A header for every request; repeat it for more
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", value_parser = header)]
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    headers: Vec<(String, String)>,
    #[command(flatten)]
    #[serde(flatten)]
    metadata: Metadata,
}

/// Two flags for one field.
#[derive(Args, Clone, Serialize)]
#[serde(into = "Option<Value>")]
struct Retry {
    /// default, aggressive, patient, svix, or ATTEMPTS,BASE_SECONDS,MAX_SECONDS
    #[arg(long, value_name = "POLICY", value_parser = retry)]
    retry: Option<Value>,
    /// The wait before each retry, such as 5,5m,2h
    #[arg(long, value_name = "WAITS", value_delimiter = ',', value_parser = delay)]
    #[arg(conflicts_with = "retry")]
    retry_delays: Option<Vec<Number>>,
}

impl From<Retry> for Option<Value> {
    fn from(flags: Retry) -> Self {
        flags.retry.or(flags.retry_delays.map(|delays| json!({ "delays_seconds": delays })))
    }
}

impl Action {
    pub async fn run(self, client: &Client) -> Result<()> {
        let change = |id: &str| client.patch("endpoints").at(id);
        let act = |id: &str, action| client.post("endpoints").at(id).at(action);
        let queued = |count| format!("Queued {}.", counted(count, "delivery", "deliveries"));
        match self {
            Self::List { filter, extent } => {
                extent.print(client, client.get("endpoints").query(filter), COLUMNS).await
            }
            Self::Get { id } => client.get("endpoints").at(id).show().await,
            Self::Create(endpoint) => client.post("endpoints").fields(endpoint).show().await,
            Self::Update { id, changes, reset } => {
                let call = change(&id).body(reset.along_with(changes)?);
                client.output.record(&match tasks::run_to_end(client, call, "deliveries changed")
                    .await?
                {
                    Outcome::Replied(endpoint) => endpoint,
                    Outcome::Finished(_) => client.get("endpoints").at(id).record().await?,
                });
                Ok(())
            }
            Self::Pause { id } => {
                let call = change(&id).fields(json!({ "paused": true }));
                call.confirm(|_| format!("Paused {id}.")).await
            }
            Self::Resume { id } => {
                let call = change(&id).fields(json!({ "paused": false }));
                call.confirm(|_| format!("Resumed {id}.")).await
            }
            Self::Delete { id, how } => {
                how.run(client, client.delete("endpoints").at(&id), &id).await
            }
            Self::RotateSecret { id, rotation } => {
                let endpoint = act(&id, "rotate-secret").fields(rotation).record().await?;
                client.output.record(&endpoint);
                remark(which_secret_signs(&endpoint));
                Ok(())
            }
            Self::Test { id, event_type } => {
                let call = act(&id, "test").fields(json!({ "event_type": event_type }));
                let attempt = call.record().await?;
                client.output.record(&attempt);
                let accepted = matches!(attempt.get("http_status"), Some(200..300));
                ensure!(accepted, "{id} did not accept the sample");
                Ok(())
            }
            Self::Backfill { id, period } => {
                tasks::confirm_count(client, act(&id, "backfill").fields(period), "queued", queued)
                    .await
            }
            Self::Recover { id, period } => {
                tasks::confirm_count(client, act(&id, "recover").fields(period), "queued", queued)
                    .await
            }
        }
    }
}

fn retry(text: &str) -> Result<Value> {
    if !text.contains(',') {
        return Ok(text.trim().to_lowercase().into());
    }
    let [attempts, base, max]: [Number; 3] = serde_json::from_str(&format!("[{text}]"))
        .context("expected three numbers, such as 8,2,600; --retry-delays takes a schedule")?;
    Ok(json!({ "max_attempts": attempts, "base_delay_seconds": base, "max_delay_seconds": max }))
}

fn delay(text: &str) -> Result<Number> {
    text.trim().parse().or_else(|_| input::seconds(text).map(Into::into))
}

fn header(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once(':').context("expected a name, a colon and a value")?;
    Ok((name.trim().into(), value.trim().into()))
}

/// A receiver that changes its only secret at the wrong moment refuses every delivery.
fn which_secret_signs(endpoint: &Record) -> String {
    match endpoint.get::<String>("overlap_until") {
        _ if endpoint.text("kind") == "poll" => "Give the workers the new token.".into(),
        None => "Only the new secret signs from now on.".into(),
        Some(end) if endpoint.text("format") == "nextpdf" => format!(
            "The old secret signs until {end}, and the new one after that. \
             Have the receiver accept both before then."
        ),
        Some(end) => format!(
            "Both secrets sign until {end}, and only the new one after that. \
             Give the receiver the new one before then."
        ),
    }
}
