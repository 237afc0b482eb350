//! The server's flags. Each is also a `HOOKGATE_*` variable.

mod fit;
mod limits;
mod portal;
#[cfg(test)]
mod reference;
mod sso;
mod store;
mod variables;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{Args, ValueEnum, builder::BoolishValueParser};
use hookgate_gateway::{Format, Retry, RetryOn, ValidateMessages};
use hookgate_webhook::{EgressPolicy, HeaderPrefix};
use ipnet::IpNet;
pub use limits::LimitArgs;
pub use portal::{Logo, PortalArgs};
pub use sso::SsoArgs;
pub use store::StoreArgs;
use tracing::level_filters::LevelFilter;
use url::Url;
pub use variables::{variable, without_empty_variables};

#[derive(Args)]
pub struct ServeArgs {
    /// Address to serve everything on
    #[arg(long, env = "HOOKGATE_LISTEN", default_value = "127.0.0.1:8780", value_name = "ADDRESS", value_parser = address)]
    pub listen: SocketAddr,
    /// A second address with only the receive, poll and portal routes, to face the internet
    #[arg(long, env = "HOOKGATE_PUBLIC_LISTEN", value_name = "ADDRESS", value_parser = address)]
    pub public_listen: Option<SocketAddr>,
    /// The address that providers and portal users see; by default that of --public-listen, or else of --listen
    #[arg(long, env = "HOOKGATE_PUBLIC_URL", value_name = "URL", value_parser = base_url)]
    pub public_url: Option<String>,
    /// Serve HTTPS on both addresses with this certificate chain, in PEM; a renewed one is picked up by itself
    #[arg(long, env = "HOOKGATE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "HOOKGATE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    #[command(flatten)]
    pub store: StoreArgs,
    /// The operator's API key; by default generated, and kept in the data folder
    #[arg(long, env = "HOOKGATE_ADMIN_KEY", hide_env_values = true, value_name = "KEY")]
    pub admin_key: Option<String>,

    /// How long finished work is kept; never applies to pending work or unreplayed dead letters
    #[arg(long, env = "HOOKGATE_RETENTION", default_value = "90d", value_name = "TIME", value_parser = limits::duration)]
    pub retention: Duration,
    /// Drops the payloads of finished work after this long, and keeps its log
    #[arg(long, env = "HOOKGATE_PAYLOAD_RETENTION", value_name = "TIME", value_parser = limits::duration)]
    pub payload_retention: Option<Duration>,
    /// How long the audit log is kept
    #[arg(long, env = "HOOKGATE_AUDIT_RETENTION", default_value = "400d", value_name = "TIME", value_parser = limits::duration)]
    pub audit_retention: Duration,
    /// Room for refused requests that a mended secret can recover; one source may fill a quarter, and 0 holds none
    #[arg(long, env = "HOOKGATE_HELD_SIZE", default_value = "256MiB", value_name = "SIZE", value_parser = limits::size_or_zero)]
    pub held_size: usize,
    /// How long such a request is held; 0 holds none
    #[arg(long, env = "HOOKGATE_HELD_FOR", default_value = "7d", value_name = "TIME", value_parser = limits::duration_or_zero)]
    pub held_for: Duration,
    /// How long a node on PostgreSQL may be silent before its work moves
    #[arg(long, env = "HOOKGATE_LEASE", default_value = "15s", value_name = "TIME", value_parser = limits::duration)]
    pub lease: Duration,
    /// Logs for people, or one JSON object a line
    #[arg(
        long,
        env = "HOOKGATE_LOG_FORMAT",
        default_value = "text",
        value_name = "FORMAT",
        ignore_case = true
    )]
    pub log_format: LogFormat,
    /// error, warn, info, or debug for a line for each request and attempt
    #[arg(long, env = "HOOKGATE_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub log_level: LevelFilter,
    #[command(flatten)]
    pub sending: SendingArgs,
    #[command(flatten)]
    pub portal: PortalArgs,
    #[command(flatten)]
    pub sso: SsoArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Sending")]
pub struct SendingArgs {
    /// Allow HTTP and loopback destinations for every tenant; not for production
    #[arg(long, env = "HOOKGATE_DEV", value_parser = BoolishValueParser::new())]
    pub dev: bool,
    /// Allow plain HTTP destinations
    #[arg(long, env = "HOOKGATE_ALLOW_HTTP", value_parser = BoolishValueParser::new())]
    pub allow_http: bool,
    /// A private range that the tenant `default` may reach; repeat it, or separate with commas
    #[arg(long, env = "HOOKGATE_EGRESS_ALLOW", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    pub egress_allow: Vec<IpNet>,
    /// Extra root certificates, in PEM, for receivers, an identity provider or a collector with a private CA
    #[arg(long, env = "HOOKGATE_CA_FILE", value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// An HTTP CONNECT proxy for all deliveries
    #[arg(long, env = "HOOKGATE_EGRESS_PROXY", hide_env_values = true, value_name = "URL")]
    pub egress_proxy: Option<String>,
    /// For new endpoints: default, aggressive, patient or svix
    #[arg(long, env = "HOOKGATE_DEFAULT_RETRY", default_value = "default", value_name = "POLICY")]
    pub default_retry: Retry,
    /// For new endpoints: transient, or any to retry every 4xx but 410 and unknown host names too
    #[arg(
        long,
        env = "HOOKGATE_DEFAULT_RETRY_ON",
        default_value = "transient",
        value_name = "FAILURES"
    )]
    pub default_retry_on: RetryOn,
    /// For new endpoints: nextpdf, standard or svix
    #[arg(long, env = "HOOKGATE_DEFAULT_FORMAT", default_value = "nextpdf", value_name = "FORMAT", value_parser = default_format)]
    pub default_format: Format,
    /// Check messages against the catalogue of event types: off, warn or reject
    #[arg(long, env = "HOOKGATE_VALIDATE_MESSAGES", default_value = "off", value_name = "MODE")]
    pub validate_messages: ValidateMessages,
    /// How the names of the `nextpdf` format's headers start
    #[arg(
        long,
        env = "HOOKGATE_HEADER_PREFIX",
        default_value = "X-NextPDF",
        value_name = "PREFIX"
    )]
    pub header_prefix: HeaderPrefix,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found =
        std::net::ToSocketAddrs::to_socket_addrs(text.trim()).ok().and_then(|mut all| all.next());
    found.ok_or("must be an address and a port, such as 127.0.0.1:8780".into())
}

fn default_format(text: &str) -> Result<Format, String> {
    let format = text.parse().ok().filter(|format| *format != Format::Custom);
    format.ok_or("must be nextpdf, standard or svix".into())
}

fn range(text: &str) -> Result<IpNet, String> {
    let range = hookgate_gateway::address_range(text)?;
    let policy = EgressPolicy::default().allow_ranges([range]);
    let is_reachable = |address| policy.check_address(address).is_ok();
    let has_effect = is_reachable(range.network()) || is_reachable(range.broadcast());
    has_effect.then_some(range).ok_or("stays blocked whatever is allowed".into())
}

fn web_url(text: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| {
        url.query().is_none() && url.fragment().is_none() && !url.authority().contains('@')
    };
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or("must be a URL such as https://hooks.example.com".into())
}

fn base_url(text: &str) -> Result<String, String> {
    Ok(web_url(text)?.as_str().trim_end_matches('/').into())
}

fn origin(text: &str) -> Result<String, String> {
    let url = web_url(text)?;
    let origin = url.origin().ascii_serialization();
    match url.path() {
        "/" => Ok(origin),
        _ => Err(format!("cannot have a path, since every page of {origin} would be allowed")),
    }
}
