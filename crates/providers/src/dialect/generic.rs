//! The default source. Its senders are the operator's own programs, which can be fixed, so unlike
//! every other provider it refuses a signed body of the wrong shape.

use serde_json::value::RawValue;

use crate::{
    Event, Rejection, RejectionKind, Request, Verdict, json, scheme::Authentic,
    verdict::MAX_LABEL_BYTES,
};

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let (body, limit) = (authentic.request.body, authentic.scheme.max_nesting);
    if json::nests_deeper_than(body, limit) {
        let reason = format!("the body's nesting is deeper than the limit of {limit}");
        return Err(malformed("body_too_deep", reason));
    }
    let members = (json::starts_as_object(body) && str::from_utf8(body).is_ok())
        .then(|| json::pick_all(body, &["event_id", "event_type"]))
        .flatten()
        .ok_or_else(|| not_an_object(&authentic.request))?;
    let (id, event_type) = (label("event_id", members[0])?, label("event_type", members[1])?);
    let event = Event {
        dedup_key: Some(id.clone()),
        id: Some(id),
        event_type: Some(event_type),
        payload: body.clone(),
        ..Event::default()
    };
    Ok(Verdict::many(vec![event], None))
}

fn not_an_object(request: &Request<'_>) -> Rejection {
    let mut reason = String::from("the body is not a JSON object");
    if request.header("content-encoding").is_some() {
        reason += ", or its Content-Encoding is not valid gzip or deflate";
    }
    malformed("body_not_json_object", reason)
}

fn label(field: &str, value: Option<&RawValue>) -> Result<String, Rejection> {
    let missing = || malformed("field_missing", format!("{field} is missing or blank"));
    let invalid = |problem: &str| malformed("field_invalid", format!("{field} {problem}"));
    let value = value.ok_or_else(missing)?;
    if value.get().starts_with(['{', '[', 't', 'f']) {
        return Err(invalid("must be a string or a number"));
    }
    let bytes = json::text(value).ok_or_else(missing)?;
    match str::from_utf8(&bytes) {
        Err(_) => Err(invalid("holds half of a surrogate pair")),
        Ok(text) if text.trim().is_empty() => Err(missing()),
        Ok(text) if text.len() > MAX_LABEL_BYTES => {
            Err(invalid(&format!("is longer than the limit of {MAX_LABEL_BYTES} bytes")))
        }
        Ok(text) if text.contains('\0') => Err(invalid("must not contain NUL")),
        Ok(text) => Ok(text.to_owned()),
    }
}

fn malformed(code: &'static str, reason: String) -> Rejection {
    Rejection::new(RejectionKind::Malformed, code, reason)
}
