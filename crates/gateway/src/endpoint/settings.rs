//! An endpoint as it is stored: its open settings, and its sealed ones.

use std::collections::BTreeMap;

use hookgate_store::EndpointRecord;
use hookgate_webhook::Format;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Retry, RetryOn, SecretRing, is_own_event, retry::plain_number};
use crate::{Config, MasterKey, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = EndpointSettings)]
pub struct Settings {
    pub(crate) description: Option<String>,
    pub(crate) events: Vec<String>,
    #[schema(value_type = String, example = "nextpdf")]
    pub(crate) format: Format,
    pub(crate) retry: Retry,
    pub(crate) retry_on: RetryOn,
    pub(crate) retry_statuses: Vec<u16>,
    #[serde(serialize_with = "plain_number")]
    pub(crate) timeout_seconds: f64,
    pub(crate) max_concurrency: u32,
    #[schema(value_type = Option<f64>)]
    pub(crate) rate_limit: Option<serde_json::Number>,
    pub(crate) ordered: bool,
    pub(crate) paused: bool,
    #[schema(value_type = Option<Object>)]
    pub(crate) filter: Option<Map<String, Value>>,
    pub(crate) forward_query: bool,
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

    pub(crate) fn asks_for_own_events(&self) -> bool {
        self.events.iter().any(|name| is_own_event(name))
    }
}

impl Sealed {
    pub fn of(record: &EndpointRecord, key: &MasterKey) -> Result<Self> {
        key.open(&record.tenant_id, &record.sealed)
    }
}
