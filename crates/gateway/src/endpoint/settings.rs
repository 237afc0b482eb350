//! An endpoint is stored in two parts: its open settings as JSON, and its secrets, which are sealed.

use std::collections::BTreeMap;

use hookgate_store::EndpointRecord;
use hookgate_webhook::Format;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Retry, RetryOn, SecretRing,
    mask::{HIDDEN, masked_url},
};
use crate::{Config, MasterKey, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub description: Option<String>,
    pub events: Vec<String>,
    pub format: Format,
    pub retry: Retry,
    pub retry_on: RetryOn,
    pub retry_statuses: Vec<u16>,
    pub timeout_seconds: f64,
    pub max_concurrency: u32,
    pub rate_limit: Option<serde_json::Number>,
    pub ordered: bool,
    pub paused: bool,
    pub filter: Option<Map<String, Value>>,
    pub forward_query: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sealed {
    /// Without credentials. Its path or query often holds a token.
    pub url: String,
    pub secrets: SecretRing,
    pub headers: BTreeMap<String, String>,
    /// The URL's `user:password`.
    pub credentials: Option<String>,
}

impl Settings {
    pub(crate) fn defaults(config: &Config, forwarding: bool) -> Self {
        // A provider does not send an event again, so a forwarding endpoint gives up last.
        Self {
            description: None,
            events: Vec::new(),
            format: config.default_format,
            retry: if forwarding { Retry::FORWARDING } else { config.default_retry },
            retry_on: if forwarding { RetryOn::Any } else { config.default_retry_on },
            retry_statuses: Vec::new(),
            timeout_seconds: 15.0,
            max_concurrency: 64,
            rate_limit: None,
            ordered: false,
            paused: false,
            filter: None,
            forward_query: false,
        }
    }

    pub(crate) fn of(record: &EndpointRecord) -> Result<Self> {
        Ok(serde_json::from_str(&record.settings)?)
    }
}

impl Sealed {
    pub fn of(record: &EndpointRecord, key: &MasterKey) -> Result<Self> {
        key.open(&record.tenant_id, &record.sealed)
    }

    /// The URL for a caller, who sees it `whole` or as its origin and a mask.
    pub fn shown_url(&self, whole: bool) -> String {
        if whole { self.url.clone() } else { masked_url(&self.url) }
    }

    /// The headers for a caller. Their values are write-only, so only the names are real.
    pub fn shown_headers(&self) -> BTreeMap<String, String> {
        self.headers.keys().map(|name| (name.clone(), HIDDEN.into())).collect()
    }
}
