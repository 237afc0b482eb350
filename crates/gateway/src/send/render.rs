//! The first step makes the body, and the headers that come with the payload.

use std::borrow::Cow;

use bytes::Bytes;
use hookgate_store::{Content, IdKey, Millis, Payload};
use hookgate_webhook::{Envelope, Format};
use http::{HeaderMap, HeaderName, HeaderValue, header::CONTENT_TYPE};

use super::svix_events;
use crate::{endpoint::Layout, inbound::StoredHeaders, message_ids::message_id, time::Time};

const SOURCE_ID: HeaderName = HeaderName::from_static("hookgate-source-id");
const EVENT_ID: HeaderName = HeaderName::from_static("hookgate-event-id");

/// Every attempt gets the same bytes: a message in its layout, or an event as it came.
pub(crate) fn body(ids: &IdKey, layout: Layout, delivery_id: &str, payload: &Payload) -> Bytes {
    let message = match payload {
        Payload::Message(message) => message,
        Payload::Event(event) => return event.body.clone(),
    };
    if let Some(envelope) = &message.content.envelope {
        let (start, end) = (envelope.start.as_bytes(), envelope.end.as_bytes());
        return [start, &message.content.data, end].concat().into();
    }
    let format = match layout {
        Layout::Envelope(format) => format,
        Layout::Svix if let Some(translated) = svix_events::body(&message.content) => {
            return translated;
        }
        Layout::Svix | Layout::Bare => return message.content.data.clone(),
    };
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
        data: &as_json(&message.content),
        timestamp: Time(event_time(payload)).timestamp(),
        tenant_id: &message.tenant_id,
    })
}

/// A payload that is not JSON becomes a JSON string.
pub(crate) fn as_json(content: &Content) -> Cow<'_, [u8]> {
    match content.extras.as_ref().is_some_and(|extras| extras.is_text) && !content.data.is_empty() {
        true => as_json_string(&content.data).into(),
        false => Cow::Borrowed(&content.data),
    }
}

pub(crate) fn as_json_string(text: &[u8]) -> Vec<u8> {
    serde_json::Value::from(String::from_utf8_lossy(text)).to_string().into()
}

/// A message has at most its own type. A forwarded event has those of its sender's headers that are
/// passed on, and two that lead back to it. Those two replace any that the sender gave.
pub(crate) fn payload_headers(layout: Layout, payload: &Payload) -> Option<HeaderMap> {
    let event = match payload {
        Payload::Event(event) => event,
        Payload::Message(_) if matches!(layout, Layout::Envelope(_)) => return None,
        Payload::Message(message) => {
            let content_type = message.content.extras.as_ref()?.content_type.as_ref()?;
            return Some(HeaderMap::from_iter([(CONTENT_TYPE, content_type.try_into().ok()?)]));
        }
    };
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
