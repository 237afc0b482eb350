//! The records that an import takes.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hookgate_gateway::{self as gateway, Error, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::api::wire::Time;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OldSource {
    id: i64,
    name: String,
    secret: String,
    active: bool,
    created_at: Option<Time>,
}

impl OldSource {
    pub fn convert(self) -> Result<gateway::OldSource> {
        let Self { id, name, secret, active, created_at } = self;
        Ok(gateway::OldSource { id, name, secret, active, created_at: created_at.map(|it| it.0) })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OldEvent {
    /// It is kept if it was reserved for the source, and no other event has it.
    id: Option<i64>,
    source_id: i64,
    event_id: String,
    event_type: Option<String>,
    /// Required with a payload.
    received_at: Option<Time>,
    /// The raw body. Without one, only what deduplication needs is kept.
    payload: Option<String>,
    /// Instead of `payload`, for a body that is not UTF-8.
    payload_base64: Option<String>,
}

impl OldEvent {
    pub fn convert(self) -> Result<gateway::OldEvent> {
        Ok(gateway::OldEvent {
            id: self.id,
            source_id: self.source_id,
            event_id: self.event_id,
            event_type: self.event_type,
            received_at: self.received_at.map(|time| time.0),
            payload: decode(self.payload_base64)?.or(self.payload.map(Bytes::from)),
        })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OldEndpoint {
    id: String,
    tenant_id: String,
    url: String,
    events: Vec<String>,
    secret: String,
    active: bool,
    description: Option<String>,
}

impl OldEndpoint {
    pub fn convert(self) -> Result<gateway::OldEndpoint> {
        let Self { id, tenant_id, url, events, secret, active, description } = self;
        Ok(gateway::OldEndpoint { id, tenant_id, url, events, secret, active, description })
    }
}

/// A line of `/dead-letters/export`. Unknown fields are ignored, since a later version may add some.
#[derive(Deserialize, ToSchema)]
pub struct OldDeadLetter {
    id: Option<String>,
    tenant_id: Option<String>,
    endpoint_id: String,
    delivery_id: String,
    /// The id that a receiver in the format `svix` knows it by.
    message_id: Option<String>,
    event_type: Option<String>,
    /// The request's body: JSON for a message, and a string for a forwarded event.
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    /// The body's exact bytes, which count instead of `payload`.
    payload_base64: Option<String>,
    forwarded_headers: Option<BTreeMap<String, String>>,
    attempts: i64,
    last_error: String,
    last_http_status: Option<i64>,
    failed_at: Time,
    #[serde(default)]
    replayed: bool,
}

impl OldDeadLetter {
    pub fn convert(self) -> Result<gateway::OldLetter> {
        let body = |json: Box<RawValue>| {
            serde_json::from_str::<String>(json.get()).unwrap_or_else(|_| json.get().into()).into()
        };
        Ok(gateway::OldLetter {
            id: self.id,
            tenant_id: self.tenant_id,
            endpoint_id: self.endpoint_id,
            delivery_id: self.delivery_id,
            message_id: self.message_id,
            event_type: self.event_type,
            body: decode(self.payload_base64)?.or_else(|| self.payload.map(body)),
            forwarded_headers: self.forwarded_headers,
            attempts: self.attempts,
            last_error: self.last_error,
            last_http_status: self.last_http_status,
            failed_at: self.failed_at.0,
            replayed: self.replayed,
        })
    }
}

fn decode(base64: Option<String>) -> Result<Option<Bytes>> {
    let bytes = base64.map(|text| BASE64_STANDARD.decode(text.trim())).transpose();
    Ok(bytes.map_err(|_| Error::invalid("payload_base64", "is not base64"))?.map(Bytes::from))
}
