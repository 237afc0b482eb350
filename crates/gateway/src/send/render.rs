//! The first step makes the body, and the headers that come with the payload.

use std::borrow::Cow;

use bytes::Bytes;
use hookgate_store::{IdKey, Millis, Payload};
use hookgate_webhook::{Envelope, Format};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::{inbound::StoredHeaders, message_ids::message_id, time::Time};

const SOURCE_ID: HeaderName = HeaderName::from_static("hookgate-source-id");
const EVENT_ID: HeaderName = HeaderName::from_static("hookgate-event-id");

/// Every attempt gets the same bytes: a message in its envelope, or an event as it came.
pub(crate) fn body(ids: &IdKey, format: Format, delivery_id: &str, payload: &Payload) -> Bytes {
    let message = match payload {
        Payload::Message(message) => message,
        Payload::Event(event) => return event.body.clone(),
    };
    if let Some(envelope) = &message.content.envelope {
        let (start, end) = (envelope.start.as_bytes(), envelope.end.as_bytes());
        return [start, &message.content.data, end].concat().into();
    }
    let job_id = message.content.job_id.as_deref();
    // Only one format has a place for the job, and making an id for it takes time.
    let job_id = match (job_id, format) {
        (None, Format::NextPdf) => Cow::Owned(message_id(ids, message.id)),
        _ => Cow::Borrowed(job_id.unwrap_or_default()),
    };
    format.body(&Envelope {
        delivery_id,
        job_id: &job_id,
        event_type: &message.content.event_type,
        data: &message.content.data,
        timestamp: Time(event_time(payload)).timestamp(),
        tenant_id: &message.tenant_id,
    })
}

/// A message has none. A forwarded event has those of its sender's headers that are passed on, and
/// two that lead back to it. Those two replace any that the sender gave.
pub(crate) fn payload_headers(payload: &Payload) -> Option<HeaderMap> {
    let Payload::Event(event) = payload else { return None };
    let parse = |(name, value): (String, String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    let mut headers: HeaderMap =
        StoredHeaders::of(event).forwarded.into_iter().filter_map(parse).collect();
    headers.insert(SOURCE_ID, event.source.into());
    headers.insert(EVENT_ID, event.id.into());
    Some(headers)
}

/// When the payload's event happened.
pub(super) fn event_time(payload: &Payload) -> Millis {
    match payload {
        Payload::Message(message) => message.timestamp(),
        Payload::Event(event) => event.received_at,
    }
}
