//! What is kept of a request beside its body.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use hookgate_providers::{DEFAULT_DECODED_LIMIT, decompress};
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
    /// Of a compressed body, so that it can be read again even if the limit is lowered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decoded_size: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<ImportedAs>,
    /// The trace that its attempts continue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
}

/// How an event that no provider sent to this installation came into it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ImportedAs {
    Event,
    DeadLetter,
}

impl StoredHeaders {
    pub fn of(event: &Event) -> Self {
        serde_json::from_str(&event.headers).unwrap_or_default()
    }

    /// What a stored body holds: itself, unless it is compressed.
    pub fn content(&self, body: &Bytes) -> Bytes {
        let limit = self.decoded_size.unwrap_or(DEFAULT_DECODED_LIMIT);
        let decoded = decompress(self.value("content-encoding").as_bytes(), body, limit);
        decoded.ok().flatten().unwrap_or_else(|| body.clone())
    }

    /// The body's content, for filters to read.
    pub fn document<'a>(&'a self, content: &'a [u8]) -> Document<'a> {
        Document::of_type(self.content_type(), content)
    }

    pub fn encode(&self) -> Arc<str> {
        serde_json::to_string(self).expect("strings are always JSON").into()
    }

    /// One header, as it stands in the encoded text.
    pub fn encode_one(header: (&str, String)) -> String {
        serde_json::to_string(&header).expect("strings are always JSON")
    }

    pub fn content_type(&self) -> &str {
        self.value("content-type")
    }

    fn value(&self, name: &str) -> &str {
        self.forwarded.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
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

/// A repeated header becomes one, as HTTP allows.
pub(crate) fn joined(headers: Vec<(String, String)>) -> BTreeMap<String, String> {
    let mut joined = BTreeMap::<String, String>::new();
    for (name, value) in headers {
        joined
            .entry(name)
            .and_modify(|earlier| *earlier = format!("{earlier}, {value}"))
            .or_insert(value);
    }
    joined
}
