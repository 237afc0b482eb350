//! What is kept of a request beside its body.

use std::sync::Arc;

use hookgate_store::Event;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, endpoint::Document, vault::DataKey};

/// A request's headers and query. The store keeps them as JSON.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredHeaders {
    pub all: Vec<(String, String)>,
    pub forwarded: Vec<(String, String)>,
    /// With credentials redacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The query as it arrived, sealed and in hex. It is here only if something was redacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed_query: Option<String>,
}

impl StoredHeaders {
    pub fn of(event: &Event) -> Self {
        serde_json::from_str(&event.headers).unwrap_or_default()
    }

    /// The event's body, for filters to read.
    pub fn document<'a>(&'a self, body: &'a [u8]) -> Document<'a> {
        let content_type = self.forwarded.iter().find(|(name, _)| name == "content-type");
        Document::of_type(content_type.map_or("", |(_, value)| value), body)
    }

    pub fn encode(&self) -> Arc<str> {
        serde_json::to_string(self).expect("strings are always JSON").into()
    }
}

/// The event's query as it arrived, credentials included.
pub(crate) fn raw_query(event: &Event, key: &DataKey) -> Result<Option<String>> {
    let stored = StoredHeaders::of(event);
    match stored.sealed_query {
        Some(sealed) => key.open(&event.tenant_id, &hex::decode(sealed).map_err(Error::internal)?),
        None => Ok(stored.query),
    }
}
