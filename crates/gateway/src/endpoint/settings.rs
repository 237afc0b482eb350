//! An endpoint is stored in two parts: its open settings as JSON, and its secrets, which are sealed.

use std::collections::{BTreeMap, BTreeSet};

use hookgate_store::{EndpointRecord, Tx};
use hookgate_webhook::CustomScheme;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Format, Retry, RetryOn, SecretRing,
    mask::{masked_values, shown_url},
};
use crate::{Config, MasterKey, Metadata, OAuth2, Result, Tls, Transform, words::words};

/// A field with a default was added after endpoints were first stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub description: Option<String>,
    pub events: Vec<String>,
    pub format: Format,
    pub retry: Retry,
    pub retry_on: RetryOn,
    pub retry_statuses: Vec<u16>,
    #[serde(serialize_with = "super::plain_number")]
    pub timeout_seconds: f64,
    pub max_concurrency: u32,
    pub rate_limit: Option<serde_json::Number>,
    pub ordered: bool,
    pub paused: bool,
    pub filter: Option<Map<String, Value>>,
    pub forward_query: bool,
    #[serde(default = "with_envelope")]
    pub envelope: bool,
    #[serde(default)]
    pub custom: Option<CustomScheme>,
    #[serde(default)]
    pub channels: Vec<String>,
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(default = "over_http")]
    pub kind: EndpointKind,
    #[serde(default)]
    pub propagate_trace: bool,
}

words! {
    /// A `poll` endpoint has no URL: its workers come and ask.
    pub enum EndpointKind { Http = "http", Poll = "poll" }
}

fn over_http() -> EndpointKind {
    EndpointKind::Http
}

fn with_envelope() -> bool {
    true
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sealed {
    /// Without credentials. Its path or query often holds a token.
    pub url: String,
    pub secrets: SecretRing,
    pub headers: BTreeMap<String, String>,
    /// The URL's `user:password`.
    pub credentials: Option<String>,
    /// In lower case, the names of the headers that were set through Svix's API, which reads them back.
    #[serde(default)]
    pub readable_headers: BTreeSet<String>,
    /// A script may have a secret written into it.
    #[serde(default)]
    pub transform: Transform,
    pub oauth2: Option<OAuth2>,
    pub tls: Option<Tls>,
}

impl Settings {
    pub(crate) fn defaults(config: &Config, forwarding: bool, format: Format) -> Self {
        let is_svix = format == Format::Svix;
        // A provider does not send an event again, so a forwarding endpoint gives up last.
        Self {
            description: None,
            events: Vec::new(),
            format,
            retry: if forwarding { Retry::FORWARDING } else { config.default_retry.clone() },
            retry_on: if forwarding || is_svix { RetryOn::Any } else { config.default_retry_on },
            retry_statuses: Vec::new(),
            timeout_seconds: 15.0,
            max_concurrency: 64,
            rate_limit: None,
            ordered: false,
            paused: false,
            filter: None,
            forward_query: false,
            envelope: !is_svix,
            custom: None,
            channels: Vec::new(),
            metadata: Metadata::new(),
            kind: EndpointKind::Http,
            propagate_trace: false,
        }
    }

    pub(crate) fn of(record: &EndpointRecord) -> Result<Self> {
        Ok(serde_json::from_str(&record.settings)?)
    }
}

/// Tells the store what its lists must know. A search sees only the URL's host, since the rest may hold a token.
pub(crate) fn index(
    tx: &Tx,
    record: &EndpointRecord,
    settings: &Settings,
    sealed: &Sealed,
) -> Result<()> {
    let url = url::Url::parse(&sealed.url).ok();
    let host = url.as_ref().map(url::Url::authority).unwrap_or_default();
    let keywords = format!("{}\n{host}", settings.description.as_deref().unwrap_or_default());
    Ok(tx.index_endpoint(record, &keywords, settings.paused)?)
}

impl Sealed {
    pub fn of(record: &EndpointRecord, key: &MasterKey) -> Result<Self> {
        key.open(&record.tenant_id, &record.sealed)
    }

    /// The URL for a caller, who sees it `whole` or as its origin and a mask.
    pub fn shown_url(&self, whole: bool) -> String {
        shown_url(&self.url, whole || self.url.is_empty())
    }

    /// The headers for a caller. Their values are write-only, so only the names are real.
    pub fn shown_headers(&self) -> BTreeMap<String, String> {
        masked_values(&self.headers)
    }
}
