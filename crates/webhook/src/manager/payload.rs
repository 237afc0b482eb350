//! An event, encoded for one delivery.

use std::sync::Arc;

use aws_lc_rs::hmac;
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{JobEvent, JobEventType, finite::FiniteNumbers, new_id};
use crate::wire::{escape_non_ascii, nextpdf_mac};
use crate::{Envelope, Format};

/// An event's data has no JSON form, such as NaN or a map whose keys are not text.
#[derive(Debug, thiserror::Error)]
#[error("the event's data cannot be encoded as JSON: {0}")]
pub struct InvalidData(serde_json::Error);

/// The six fields of a webhook's body.
///
/// ```
/// use hookgate_webhook::{JobEvent, WebhookPayload};
///
/// let event = JobEvent::new("job-1", "completed", ["a/é"]).at("2026-01-02T03:04:05Z".parse()?);
/// let payload = WebhookPayload::from_job_event(&event, "acme")?.with_delivery_id("d1");
/// assert_eq!(
///     payload.to_json(),
///     concat!(
///         r#"{"delivery_id":"d1","job_id":"job-1","event_type":"completed","data":["a/\u00e9"],"#,
///         r#""timestamp":"2026-01-02T03:04:05.000+00:00","tenant_id":"acme"}"#,
///     ),
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// It can be saved with serde and read back, and then gives the same bytes. For that, its data is
/// saved as JSON text in `data_json`, which no format can reorder or round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Saved", try_from = "Saved")]
pub struct WebhookPayload {
    delivery_id: String,
    job_id: String,
    event_type: JobEventType,
    data: Arc<str>,
    timestamp: Timestamp,
    tenant_id: String,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    delivery_id: String,
    job_id: String,
    event_type: String,
    data_json: String,
    timestamp: Timestamp,
    tenant_id: String,
}

impl From<WebhookPayload> for Saved {
    fn from(payload: WebhookPayload) -> Self {
        let WebhookPayload { delivery_id, job_id, event_type, data, timestamp, tenant_id } =
            payload;
        let (event_type, data_json) = (event_type.to_string(), data.to_string());
        Self { delivery_id, job_id, event_type, data_json, timestamp, tenant_id }
    }
}

impl TryFrom<Saved> for WebhookPayload {
    type Error = InvalidData;

    fn try_from(saved: Saved) -> Result<Self, InvalidData> {
        let Saved { delivery_id, job_id, event_type, data_json, timestamp, tenant_id } = saved;
        let data: &RawValue = serde_json::from_str(&data_json).map_err(InvalidData)?;
        let (event_type, data) = (event_type.into(), escape_non_ascii(data.get()).into());
        Ok(Self { delivery_id, job_id, event_type, data, timestamp, tenant_id })
    }
}

impl WebhookPayload {
    /// Encodes `event`, with a new delivery id of 32 hex digits.
    ///
    /// # Errors
    ///
    /// When the event's data cannot be encoded as JSON.
    pub fn from_job_event<T: Serialize>(
        event: &JobEvent<T>,
        tenant_id: impl Into<String>,
    ) -> Result<Self, InvalidData> {
        event.data().serialize(FiniteNumbers).map_err(InvalidData)?;
        let data = serde_json::to_string(event.data()).map_err(InvalidData)?;
        Ok(Self {
            delivery_id: new_id(),
            job_id: event.job_id().to_owned(),
            event_type: event.event_type().clone(),
            data: escape_non_ascii(&data).into(),
            timestamp: event.timestamp(),
            tenant_id: tenant_id.into(),
        })
    }

    /// Replaces the delivery id, as when restoring a payload from storage of your own.
    #[must_use]
    pub fn with_delivery_id(self, delivery_id: impl Into<String>) -> Self {
        Self { delivery_id: delivery_id.into(), ..self }
    }

    pub(super) fn bare_body(&self) -> Bytes {
        Bytes::copy_from_slice(self.data.as_bytes())
    }

    /// The body in the `nextpdf` format: compact JSON, all ASCII.
    pub fn to_json(&self) -> String {
        String::from_utf8_lossy(&self.body(Format::NextPdf)).into_owned()
    }

    /// [`Self::to_json`], parsed.
    ///
    /// # Errors
    ///
    /// When the data is beyond a [`serde_json::Value`]: nested over 128 deep, or with a number
    /// like `1e999`.
    pub fn to_value(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::from_slice(&self.body(Format::NextPdf))
    }

    /// The value of `X-NextPDF-Timestamp`: the event's time in Unix seconds, never below 0.
    pub fn signed_timestamp(&self) -> i64 {
        self.timestamp.as_second().max(0)
    }

    /// The hex HMAC-SHA256 of `{timestamp}.{body}`. `X-NextPDF-Signature` has it after `sha256=`.
    pub fn sign(&self, secret: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let timestamp = self.signed_timestamp().to_string();
        hex::encode(nextpdf_mac(&key, &timestamp, &self.body(Format::NextPdf)))
    }

    /// The id by which a receiver knows a repeat.
    pub fn delivery_id(&self) -> &str {
        &self.delivery_id
    }

    /// The job that the event is about.
    pub fn job_id(&self) -> &str {
        &self.job_id
    }

    /// What happened.
    pub fn event_type(&self) -> &JobEventType {
        &self.event_type
    }

    /// The event's data, as JSON text.
    pub fn data(&self) -> &str {
        &self.data
    }

    /// When the event happened.
    pub fn timestamp(&self) -> Timestamp {
        self.timestamp
    }

    /// The tenant that the event belongs to.
    pub fn tenant_id(&self) -> &str {
        &self.tenant_id
    }

    pub(super) fn body(&self, format: Format) -> Bytes {
        format.body(&Envelope {
            delivery_id: &self.delivery_id,
            job_id: &self.job_id,
            event_type: self.event_type.as_str(),
            data: self.data.as_bytes(),
            timestamp: self.timestamp,
            tenant_id: &self.tenant_id,
        })
    }
}
