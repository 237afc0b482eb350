//! What Hookgate does with each of libpq's parameters: it honours it, ignores it where that is
//! harmless, or refuses it by name.

use std::{net::IpAddr, time::Duration};

use rustls::ClientConfig;
use tokio_postgres::{
    Config,
    config::{ChannelBinding, SslNegotiation, TargetSessionAttrs},
};

use super::{tls::TlsOptions, url::Parameters};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_SOCKET_FOLDER: &str = "/var/run/postgresql";

/// These tune something that Hookgate does not use. It always speaks UTF-8, and only one host can
/// write, so there is no load to balance.
const IGNORED: &[&str] = &[
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "load_balance_hosts",
    "max_protocol_version",
    "sslcompression",
    "sslkeylogfile",
    "sslpassword",
];

/// Each with the values that ask for what Hookgate does anyway. Ignoring any other would skip a
/// check that the operator asked for, or connect somewhere else or as somebody else.
const RESTRICTED: &[(&str, &[&str])] = &[
    ("gssencmode", &["disable", "prefer"]),
    ("min_protocol_version", &["3.0"]),
    ("oauth_client_id", &[]),
    ("oauth_client_secret", &[]),
    ("oauth_issuer", &[]),
    ("oauth_scope", &[]),
    ("passfile", &[]),
    ("replication", &["0", "false", "no", "off"]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("scram_client_key", &[]),
    ("scram_server_key", &[]),
    ("service", &[]),
    ("servicefile", &[]),
    ("ssl_max_protocol_version", &["TLSv1.3"]),
    ("ssl_min_protocol_version", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcrl", &[]),
    ("sslcrldir", &[]),
    ("target_session_attrs", &["any", "prefer-standby", "primary", "read-write"]),
];

pub(super) struct Options {
    pub hosts: Vec<Host>,
    /// For each address of each host, from connecting to signing in.
    pub connect_timeout: Duration,
    /// All but where to connect.
    pub config: Config,
    pub tls: ClientConfig,
}

#[derive(Debug, PartialEq)]
pub(super) struct Host {
    /// A name, an IP address, or the folder of a Unix socket.
    pub name: String,
    /// Spares looking up the name, which the certificate must still have.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Options {
    pub fn from_url(url: &str) -> Result<Self, String> {
        let mut given = Parameters::parse(url)?;
        let mut config = Config::new();
        let hosts = hosts(&mut given)?;
        let connect_timeout = seconds(&mut given, "connect_timeout", 5)?;
        set_sign_in(&mut given, &mut config)?;
        set_keepalives(&mut given, &mut config)?;
        check_restricted(&mut given)?;
        let tls = set_tls(&mut given, &mut config)?;
        IGNORED.iter().for_each(|name| drop(given.take(name)));
        given.finish()?;
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        Ok(Self { hosts, connect_timeout, config, tls })
    }
}

fn hosts(given: &mut Parameters) -> Result<Vec<Host>, String> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|name| given.take_list(name));
    let count = names.len().max(addresses.len()).max(1);
    if ![&names, &addresses].iter().all(|list| list.is_empty() || list.len() == count) {
        return Err("host and hostaddr must list equally many".into());
    }
    if ports.len() > 1 && ports.len() != count {
        return Err("port must be one number, or one for each host".into());
    }
    let host = |index: usize| {
        let item =
            |list: &[String], index| list.get(index).filter(|s: &&String| !s.is_empty()).cloned();
        let port = item(&ports, if ports.len() == 1 { 0 } else { index });
        let port = port.map_or(Ok(DEFAULT_PORT), |port| port.parse());
        let address = item(&addresses, index);
        let name = item(&names, index).or(address.clone());
        let address = address.map(|address| address.parse()).transpose();
        Ok(Host {
            name: name.unwrap_or(DEFAULT_SOCKET_FOLDER.into()),
            address: address.map_err(|_| "hostaddr must be an IP address")?,
            port: port.map_err(|_| "port must be a number up to 65535")?,
        })
    };
    (0..count).map(host).collect()
}

fn set_sign_in(given: &mut Parameters, config: &mut Config) -> Result<(), String> {
    if let Some(user) = given.take("user") {
        config.user(user);
    }
    if let Some(password) = given.take_bytes("password") {
        config.password(password);
        // libpq reads that file only for want of a password.
        given.take("passfile");
    }
    if let Some(database) = given.take("dbname") {
        config.dbname(database);
    }
    if let Some(options) = given.take("options") {
        config.options(options);
    }
    let name = given.take("application_name").or(given.take("fallback_application_name"));
    config.application_name(name.as_deref().unwrap_or("hookgate"));
    config.channel_binding(match given.take_word("channel_binding").as_deref() {
        Some("disable") => ChannelBinding::Disable,
        Some("prefer") | None => ChannelBinding::Prefer,
        Some("require") => ChannelBinding::Require,
        Some(_) => return Err("channel_binding must be disable, prefer or require".into()),
    });
    Ok(())
}

/// The defaults are short, so that a node does not keep listening to a server that has vanished.
fn set_keepalives(given: &mut Parameters, config: &mut Config) -> Result<(), String> {
    // The second is the name that the driver's own URLs have for it.
    let count = positive(given, "keepalives_count")?.or(positive(given, "keepalives_retries")?);
    config
        .keepalives(given.take_number("keepalives")? != Some(0))
        .keepalives_idle(seconds(given, "keepalives_idle", 10)?)
        .keepalives_interval(seconds(given, "keepalives_interval", 5)?)
        .keepalives_retries(count.unwrap_or(3));
    if let Some(millis) = positive(given, "tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(millis.into()));
    }
    Ok(())
}

fn set_tls(given: &mut Parameters, config: &mut Config) -> Result<ClientConfig, String> {
    match given.take_word("sslcertmode").as_deref() {
        Some("allow") | None => {}
        Some("disable") => drop([given.take("sslcert"), given.take("sslkey")]),
        Some(_) => return Err("Hookgate supports sslcertmode only as allow or disable".into()),
    }
    let mut options = TlsOptions::default();
    for name in ["sslmode", "sslrootcert", "sslcert", "sslkey"] {
        if let Some(value) = given.take(name) {
            options.set(name, value.trim());
        }
    }
    let (mode, mut tls) = options.build()?;
    config.ssl_mode(mode);
    tls.enable_sni = given.take_number("sslsni")? != Some(0);
    match given.take_word("sslnegotiation").as_deref() {
        Some("postgres") | None => {}
        Some("direct") => {
            config.ssl_negotiation(SslNegotiation::Direct);
            tls.alpn_protocols = vec![b"postgresql".into()];
        }
        Some(_) => return Err("sslnegotiation must be postgres or direct".into()),
    }
    Ok(tls)
}

fn check_restricted(given: &mut Parameters) -> Result<(), String> {
    for (name, supported) in RESTRICTED {
        let Some(value) = given.take_word(name) else { continue };
        if supported.is_empty() {
            return Err(format!("Hookgate does not support {name}"));
        }
        if !supported.iter().any(|word| word.eq_ignore_ascii_case(&value)) {
            return Err(format!("Hookgate supports {name} only as {}", supported.join(" or ")));
        }
    }
    Ok(())
}

/// libpq reads zero or less as no limit, or as the system's. Hookgate keeps its default then.
fn positive(given: &mut Parameters, name: &str) -> Result<Option<u32>, String> {
    Ok(given.take_number(name)?.filter(|number| *number > 0).map(i32::unsigned_abs))
}

fn seconds(given: &mut Parameters, name: &str, default: u32) -> Result<Duration, String> {
    Ok(Duration::from_secs(positive(given, name)?.unwrap_or(default).into()))
}

#[cfg(test)]
mod tests;
