//! Every size and count that the server enforces.

use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// A request that publishes or tests; at most --body-memory
    #[arg(long, env = "HOOKGATE_MAX_PUBLISH_SIZE", default_value = "5MiB", value_name = "SIZE", value_parser = body_size)]
    pub max_publish_size: usize,
    /// Messages in a batch
    #[arg(long, env = "HOOKGATE_MAX_BATCH", default_value = "1000", value_name = "COUNT", value_parser = count)]
    pub max_batch: usize,
    /// Deliveries that one publish request may make
    #[arg(long, env = "HOOKGATE_MAX_FAN_OUT", default_value = "100000", value_name = "COUNT", value_parser = count)]
    pub max_fan_out: usize,
    /// An inbound body, as it is sent and once it is decompressed; at most a quarter of --unverified-memory
    #[arg(long, env = "HOOKGATE_MAX_INBOUND_SIZE", default_value = "25MiB", value_name = "SIZE", value_parser = body_size)]
    pub max_inbound_size: usize,
    /// Levels of nesting in a generic source's body
    #[arg(long, env = "HOOKGATE_MAX_INBOUND_NESTING", default_value = "128", value_name = "COUNT", value_parser = count)]
    pub max_inbound_nesting: usize,
    /// Bodies held in memory for callers with a key; one tenant may take a quarter
    #[arg(long, env = "HOOKGATE_BODY_MEMORY", default_value = "256MiB", value_name = "SIZE", value_parser = size)]
    pub body_memory: usize,
    /// Bodies held in memory for callers without a key; one source may take a quarter, and the slowest upload makes room
    #[arg(long, env = "HOOKGATE_UNVERIFIED_MEMORY", default_value = "256MiB", value_name = "SIZE", value_parser = size)]
    pub unverified_memory: usize,
    /// Replies held in memory until their callers have read them; one tenant may take a quarter
    #[arg(long, env = "HOOKGATE_REPLY_MEMORY", default_value = "256MiB", value_name = "SIZE", value_parser = size)]
    pub reply_memory: usize,
    /// Time to send a request's headers
    #[arg(long, env = "HOOKGATE_HEADER_TIMEOUT", default_value = "10s", value_name = "TIME", value_parser = duration)]
    pub header_timeout: Duration,
    /// How long an idle connection stays open; keep it above your load balancer's limit
    #[arg(long, env = "HOOKGATE_IDLE_TIMEOUT", default_value = "620s", value_name = "TIME", value_parser = duration)]
    pub idle_timeout: Duration,
    /// Time to send a request's body, and to read each 4 MiB of a reply
    #[arg(long, env = "HOOKGATE_BODY_TIMEOUT", default_value = "60s", value_name = "TIME", value_parser = duration)]
    pub body_timeout: Duration,
    /// An id, event type or name that a caller with a key gives
    #[arg(long, env = "HOOKGATE_MAX_NAME_SIZE", default_value = "255", value_name = "SIZE", value_parser = name_size)]
    pub max_name_size: usize,
    /// An endpoint's URL
    #[arg(long, env = "HOOKGATE_MAX_URL_SIZE", default_value = "4096", value_name = "SIZE", value_parser = size)]
    pub max_url_size: usize,
    /// Each of an endpoint's `filter`, `events`, `headers` and `retry_statuses`, and any `metadata`, as compact JSON; a source's `secret` and `verify_token`
    #[arg(long, env = "HOOKGATE_MAX_ENDPOINT_FIELD_SIZE", default_value = "16KiB", value_name = "SIZE", value_parser = size)]
    pub max_endpoint_field_size: usize,
    /// An event type's schema, and its example
    #[arg(long, env = "HOOKGATE_MAX_SCHEMA_SIZE", default_value = "128KiB", value_name = "SIZE", value_parser = size)]
    pub max_schema_size: usize,
    /// Event types in the catalogue, archived ones included
    #[arg(long, env = "HOOKGATE_MAX_EVENT_TYPES", default_value = "10000", value_name = "COUNT", value_parser = count)]
    pub max_event_types: usize,
    /// The text of a transformation
    #[arg(long, env = "HOOKGATE_MAX_TRANSFORM_SIZE", default_value = "64KiB", value_name = "SIZE", value_parser = size)]
    pub max_transform_size: usize,
    /// Processor time for one run of a transformation
    #[arg(long, env = "HOOKGATE_TRANSFORM_TIME", default_value = "1s", value_name = "TIME", value_parser = short_duration)]
    pub transform_time: Duration,
    /// Memory for a tenant's transformations
    #[arg(long, env = "HOOKGATE_TRANSFORM_MEMORY", default_value = "64MiB", value_name = "SIZE", value_parser = script_memory)]
    pub transform_memory: usize,
    /// Stack for a transformation, which bounds the depth of its calls; at most 1MiB
    #[arg(long, env = "HOOKGATE_TRANSFORM_STACK", default_value = "512KiB", value_name = "SIZE", value_parser = stack_size)]
    pub transform_stack: usize,
    /// Tenants whose transformations run at once on this node
    #[arg(long, env = "HOOKGATE_TRANSFORM_PROCESSES", default_value = "16", value_name = "COUNT", value_parser = count)]
    pub transform_processes: usize,
    /// Active endpoints of a tenant
    #[arg(long, env = "HOOKGATE_MAX_ENDPOINTS", default_value = "1000", value_name = "COUNT", value_parser = count)]
    pub max_endpoints: usize,
    /// Endpoints of a tenant in all, inactive ones included
    #[arg(long, env = "HOOKGATE_MAX_STORED_ENDPOINTS", default_value = "100000", value_name = "COUNT", value_parser = count)]
    pub max_stored_endpoints: usize,
    /// Running tasks of a tenant, beyond which a bulk replay, clearing or backfill gets a 503
    #[arg(long, env = "HOOKGATE_MAX_RUNNING_TASKS", default_value = "1000", value_name = "COUNT", value_parser = count)]
    pub max_running_tasks: usize,
    /// How much of a receiver's reply is kept; at most --reply-read
    #[arg(long, env = "HOOKGATE_REPLY_KEPT", default_value = "4KiB", value_name = "SIZE", value_parser = size)]
    pub reply_kept: usize,
    /// How much of a receiver's reply is read
    #[arg(long, env = "HOOKGATE_REPLY_READ", default_value = "64KiB", value_name = "SIZE", value_parser = size)]
    pub reply_read: usize,
    /// Attempts at once on this node; at most about a quarter of the limit on open files
    #[arg(long, env = "HOOKGATE_MAX_IN_FLIGHT", default_value = "4096", value_name = "COUNT", value_parser = count)]
    pub max_in_flight: usize,
    /// Attempts at once for one tenant on this node; at most --max-in-flight
    #[arg(long, env = "HOOKGATE_MAX_IN_FLIGHT_PER_TENANT", default_value = "1024", value_name = "COUNT", value_parser = count)]
    pub max_in_flight_per_tenant: usize,
    /// Failed attempts in a row that open an endpoint's breaker
    #[arg(long, env = "HOOKGATE_BREAKER_FAILURES", default_value = "20", value_name = "COUNT", value_parser = count)]
    pub breaker_failures: usize,
    /// How long an endpoint may fail without a success before it is deactivated
    #[arg(long, env = "HOOKGATE_DISABLE_AFTER", default_value = "5d", value_name = "TIME", value_parser = duration)]
    pub disable_after: Duration,
}

impl LimitArgs {
    /// The limit for a body that carries no payload. It has room for all of an endpoint's fields at
    /// their limits, and for generous spacing.
    pub fn size_without_payload(&self) -> usize {
        let fields = self.max_endpoint_field_size.saturating_mul(16);
        fields
            .max(self.max_transform_size.saturating_mul(4))
            .max(256 << 10)
            .min(self.max_publish_size)
    }

    /// The limit for a body with an event type, which may have several schemas and an example.
    pub fn size_with_schemas(&self) -> usize {
        self.max_schema_size.saturating_mul(8).max(self.size_without_payload())
    }

    /// A flood at one source leaves the other three quarters to the rest.
    pub fn memory_of_one_source(&self) -> usize {
        self.unverified_memory / 4
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let parsed =
        humantime::parse_duration(&text.to_lowercase()).map_err(|error| error.to_string())?;
    let allowed = Duration::from_secs(1)..=Duration::from_secs(1000 * 365 * 86_400);
    allowed.contains(&parsed).then_some(parsed).ok_or("must be from 1s to 999 years".into())
}

pub(super) fn duration_or_zero(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text.trim().to_lowercase().as_str()) {
        Ok(Duration::ZERO) => Ok(Duration::ZERO),
        _ => duration(text),
    }
}

fn short_duration(text: &str) -> Result<Duration, String> {
    let parsed =
        humantime::parse_duration(&text.to_lowercase()).map_err(|error| error.to_string())?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(60);
    allowed.contains(&parsed).then_some(parsed).ok_or("must be from 1ms to 60s".into())
}

/// The engine itself needs about half of this.
fn script_memory(text: &str) -> Result<usize, String> {
    Some(size(text)?).filter(|bytes| *bytes >= 1 << 20).ok_or("must be at least 1MiB".into())
}

/// A thread has 2 MiB.
fn stack_size(text: &str) -> Result<usize, String> {
    Some(size(text)?)
        .filter(|bytes| (32 << 10..=1 << 20).contains(bytes))
        .ok_or("must be from 32KiB to 1MiB".into())
}

fn count(text: &str) -> Result<usize, String> {
    let count = text.trim().parse::<u32>().ok().filter(|count| *count > 0);
    count.map(|count| count as usize).ok_or("must be a whole number above 0".into())
}

fn size(text: &str) -> Result<usize, String> {
    let bytes = size_or_zero(text).ok().filter(|bytes| *bytes > 0);
    bytes.ok_or("must be a size above 0, such as 512KiB or 5MiB".into())
}

pub(super) fn size_or_zero(text: &str) -> Result<usize, String> {
    let size = text.trim().parse::<ByteSize>().ok();
    let bytes = size.and_then(|size| isize::try_from(size.as_u64()).ok());
    bytes.map(isize::unsigned_abs).ok_or("must be a size, such as 512KiB or 5MiB".into())
}

/// No more than this can wait for a commit.
fn body_size(text: &str) -> Result<usize, String> {
    Some(size(text)?).filter(|bytes| *bytes <= 512 << 20).ok_or("must be at most 512MiB".into())
}

/// Two names must fit in one entry of a PostgreSQL index.
fn name_size(text: &str) -> Result<usize, String> {
    Some(size(text)?).filter(|bytes| *bytes <= 1024).ok_or("must be at most 1024".into())
}
