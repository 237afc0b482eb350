//! Which headers are stored and forwarded.
//!
//! Storing shows everything but what looks like a credential. Forwarding sends nothing but what
//! the scheme names, because the receiver will trust whatever arrives under Hookgate's signature.

use http::{HeaderMap, Method};

use crate::{
    Event, Request,
    expected::Expected,
    form,
    location::Location,
    redaction::{self, REDACTED, looks_like_credential},
};

const JSON: &str = "application/json";
const MAX_STORED_HEADERS: usize = 100;
const MAX_STORED_BYTES: usize = 16 * 1024;
const MAX_VALUE: usize = 1_024;

/// Set by Hookgate's own formats, or by HTTP itself.
const RESERVED_PREFIXES: &[&str] = &["x-nextpdf-", "webhook-", "svix-", "content-", "proxy-"];
const RESERVED_NAMES: &[&str] =
    &["connection", "expect", "host", "te", "trailer", "transfer-encoding", "upgrade"];

fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    RESERVED_NAMES.contains(&&*name)
        || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn may_be_forwarded(name: &str) -> bool {
    !looks_like_credential(&name.to_ascii_lowercase()) && !is_reserved(name)
}

/// The headers with the event's id and type, which are no credentials whatever they are called.
fn labels(source: &Expected) -> impl Iterator<Item = &str> {
    let scheme = &source.scheme;
    scheme.id.iter().chain(&scheme.event_type).filter_map(|location| match location {
        Location::Header(name) => Some(&**name),
        _ => None,
    })
}

fn holds_credential(source: &Expected, name: &str, value: &str) -> bool {
    source.scheme.auth.headers().iter().any(|proof| proof.eq_ignore_ascii_case(name))
        || redaction::holds_credential(source, value)
}

pub(crate) fn stored(source: &Expected, headers: &HeaderMap) -> Vec<(String, String)> {
    let mut room = MAX_STORED_BYTES;
    let entry = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        let (name, value) = (name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        let is_label = || labels(source).any(|label| label.eq_ignore_ascii_case(name));
        let is_secret =
            (looks_like_credential(name) && !is_label()) || holds_credential(source, name, &value);
        let value = redaction::without_userinfo(&value);
        let mut value = match value.split_once('?') {
            _ if is_secret => REDACTED.to_owned(),
            // Proxies repeat the URL in headers such as X-Original-URI.
            Some((path, query)) => format!("{path}?{}", redaction::query(source, query)),
            None => value.into_owned(),
        };
        value.truncate(value.floor_char_boundary(MAX_VALUE));
        room = room.checked_sub(name.len() + value.len())?;
        Some((name.to_owned(), value))
    };
    headers.iter().filter_map(entry).take(MAX_STORED_HEADERS).collect()
}

pub(crate) fn forwarded(
    source: &Expected,
    request: &Request<'_>,
    event: &Event,
) -> Vec<(String, String)> {
    let of_type = |name: &str| vec![("content-type".to_owned(), name.to_owned())];
    let is_json =
        || request.header("content-type").is_some_and(|it| it.starts_with(JSON.as_bytes()));
    let (mut forwarded, of_body) = match *request.method {
        // A GET's payload is its query, which none of its headers describes.
        Method::GET => (of_type(form::TYPE), &[][..]),
        _ if event.is_element && !is_json() => (of_type(JSON), &[][..]),
        _ if event.is_whole(request.body) => {
            (Vec::new(), &["content-type", "content-encoding"][..])
        }
        // What was taken out of a body is not compressed.
        _ => (Vec::new(), &["content-type"][..]),
    };
    let labels = labels(source).filter(|name| !is_reserved(name));
    let others = source.scheme.event_headers.iter().map(|name| &**name);
    let others = others.filter(|name| may_be_forwarded(name));
    for name in of_body.iter().copied().chain(labels).chain(others) {
        if let Some(value) = request.headers.get(name).and_then(|value| value.to_str().ok())
            && value.len() <= MAX_VALUE
            && !holds_credential(source, name, value)
            && !forwarded.iter().any(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            forwarded.push((name.to_ascii_lowercase(), value.to_owned()));
        }
    }
    forwarded
}
