//! Twilio signs the URL followed by the sorted form fields. For any other body it adds a hash to
//! the URL's query and signs the URL alone.

use std::borrow::Cow;

use bytes::Bytes;
use http::Method;

use crate::{
    Event, Rejection, Reply, Request, Verdict, form, json,
    key::{Algorithm, Message, Proof},
    location,
    scheme::Authentic,
    signature::Signature,
    verdict::sha256_hex,
};

pub(crate) const SIGNATURE: &str = "X-Twilio-Signature";
pub(crate) const IDEMPOTENCY_TOKEN: &str = "I-Twilio-Idempotency-Token";
pub(crate) const BODY_HASH: &str = "bodySHA256";
pub(crate) const TYPE_FIELDS: [&str; 3] = ["EventType", "MessageStatus", "CallStatus"];

/// TwiML that does nothing, which suits messages, calls and status callbacks alike.
const EMPTY_TWIML: &str = r#"<?xml version="1.0" encoding="UTF-8"?><Response/>"#;

pub(crate) fn proof<'a>(request: &Request<'a>) -> Result<Proof<'a>, Rejection> {
    let sha256 = location::entries(request, "X-Twilio-Webhooks-Signature-Settings", Some(','))
        .any(|setting| setting.eq_ignore_ascii_case("algorithm=HMAC_SHA256"));
    let algorithm = if sha256 { Algorithm::HmacSha256 } else { Algorithm::HmacSha1 };
    let signatures = Signature::new(SIGNATURE, "").base64().algorithm(algorithm).given(request)?;
    Ok(Proof { signatures, messages: messages(request)?, token: None })
}

/// What Twilio may have signed, starting with the URL as it stands.
pub(crate) fn messages<'a>(request: &Request<'a>) -> Result<Vec<Message<'a>>, Rejection> {
    let fields = signed_fields(request)?;
    let urls = [request.url.as_bytes().into()].into_iter().chain(other_spelling(request.url));
    Ok(urls.map(|url| [url].into_iter().chain(fields.iter().cloned()).collect()).collect())
}

/// Twilio signs the URL with its port for some products and without it for others.
fn other_spelling<'a>(url: &str) -> Option<Cow<'a, [u8]>> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let other = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host.to_owned(),
        _ if scheme == "http" => format!("{authority}:80"),
        _ => format!("{authority}:443"),
    };
    Some(format!("{scheme}://{other}{path}").into_bytes().into())
}

fn signed_fields<'a>(request: &Request<'a>) -> Result<Message<'a>, Rejection> {
    // Checked whatever the content type, or the signature would pass with the body removed.
    if let Some(hash) = form::field(request.query(), BODY_HASH) {
        if !hash.eq_ignore_ascii_case(sha256_hex(request.body).as_bytes()) {
            let reason = "the body does not have the hash that bodySHA256 gives in the URL";
            return Err(Rejection::unauthorized("body_hash_mismatch", reason));
        }
        return Ok(Vec::new());
    }
    if !request.body.is_empty() && (request.method == Method::GET || !request.is_form()) {
        let reason = "the body is not a posted form and the URL has no bodySHA256 to sign it";
        return Err(Rejection::unauthorized("body_not_signed", reason));
    }
    let mut fields: Vec<_> =
        form_urlencoded::parse(request.body).take(form::MAX_FIELDS + 1).collect();
    if fields.len() > form::MAX_FIELDS {
        let reason = format!("the form has more than the limit of {} fields", form::MAX_FIELDS);
        return Err(Rejection::unauthorized("too_many_fields", reason));
    }
    fields.sort_unstable();
    fields.dedup();
    Ok(fields.into_iter().flat_map(<[_; 2]>::from).map(form::into_bytes).collect())
}

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let request = &authentic.request;
    let payload = match *request.method {
        Method::GET => Bytes::copy_from_slice(request.query()),
        _ => request.body.clone(),
    };
    let event_type = if json::starts_as_object(&payload) {
        json::texts(&payload, TYPE_FIELDS).into_iter().flatten().next()
    } else {
        TYPE_FIELDS.iter().find_map(|name| form::field(&payload, name))
    };
    // Without the token nothing is deduplicated: a caller may well press the same key twice.
    let event =
        Event::new(request.header(IDEMPOTENCY_TOKEN), event_type.as_deref(), payload.clone());
    Ok(Verdict::one(event, Reply::ok("text/xml", EMPTY_TWIML)))
}
