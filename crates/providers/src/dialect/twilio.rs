//! What Twilio's requests mean: a form, a query, or an array of events.

use bytes::Bytes;
use http::Method;

use crate::{
    Event, FormerKey, Rejection, Reply, Verdict, batch, form, json, scheme::Authentic,
    verdict::id_key,
};

pub(crate) const IDEMPOTENCY_TOKEN: &str = "I-Twilio-Idempotency-Token";
pub(crate) const TYPE_FIELDS: [&str; 3] = ["EventType", "MessageStatus", "CallStatus"];

/// TwiML that does nothing, which suits messages, calls and status callbacks alike.
const EMPTY_TWIML: &str = r#"<?xml version="1.0" encoding="UTF-8"?><Response/>"#;

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let request = &authentic.request;
    let token = request.header(IDEMPOTENCY_TOKEN);
    let events = match batch::elements(&batch::WHOLE_BODY, request) {
        Some(elements) => {
            let element = |(place, payload)| {
                let id = token.map(|token| [token, format!("#{place}").as_bytes()].concat());
                Event { is_element: true, ..event(id.as_deref(), payload) }
            };
            elements.into_iter().enumerate().map(element).collect()
        }
        None if request.method == Method::GET => {
            vec![event(token, Bytes::copy_from_slice(request.query()))]
        }
        None => vec![event(token, request.body.clone())],
    };
    let by_token = token.map(id_key);
    let former = by_token.filter(|key| events.iter().all(|it| it.dedup_key.as_ref() != Some(key)));
    let reply = Reply::ok("text/xml", EMPTY_TWIML);
    Ok(Verdict::many(events, Some(reply)).formerly(former.map(FormerKey::from)))
}

/// Event Streams sends CloudEvents, which have an id of their own. Anything else is known by the
/// request's token. Without one it is never a copy: a caller may well press the same key twice.
fn event(token: Option<&[u8]>, payload: Bytes) -> Event {
    if !json::starts_as_object(&payload) {
        let event_type = TYPE_FIELDS.iter().find_map(|name| form::field(&payload, name));
        return Event::new(token, event_type.as_deref(), payload.clone());
    }
    match json::texts(&payload, ["id", "type", "specversion"]) {
        [Some(id), Some(kind), version]
            if version.is_some() || kind.starts_with(b"com.twilio.") =>
        {
            Event::new(Some(&id), Some(&kind), payload.clone())
        }
        _ => {
            let event_type = json::texts(&payload, TYPE_FIELDS).into_iter().flatten().next();
            Event::new(token, event_type.as_deref(), payload.clone())
        }
    }
}
