//! Which headers are stored and forwarded.
//!
//! Storing shows everything but what looks like a credential. Forwarding sends nothing but what
//! the scheme names, because the receiver will trust whatever arrives under Hookgate's signature.

use http::{HeaderMap, Method};
use secrecy::ExposeSecret;

use crate::{Request, Verifier, form, location::Location};

const REDACTED: &str = "[redacted]";
const MAX_STORED_HEADERS: usize = 100;
const MAX_STORED_BYTES: usize = 16 * 1024;
const MAX_VALUE: usize = 1_024;
/// A shorter secret would turn up inside innocent values.
const MIN_RECOGNISABLE_SECRET: usize = 8;

const CREDENTIAL_WORDS: &[&str] = &[
    "assertion",
    "auth",
    "bearer",
    "cookie",
    "credential",
    "hmac",
    "jwt",
    "key",
    "oidc",
    "pass",
    "secret",
    "session",
    "sig",
    "token",
];

/// What a receiver needs to read the body.
const BODY_HEADERS: [&str; 2] = ["content-type", "content-encoding"];

/// Set by Hookgate's own formats, or by HTTP itself.
const RESERVED_PREFIXES: &[&str] = &["x-nextpdf-", "webhook-", "svix-", "content-", "proxy-"];
const RESERVED_NAMES: &[&str] =
    &["connection", "expect", "host", "te", "trailer", "transfer-encoding", "upgrade"];

/// Judges a lower-case name.
fn looks_like_credential(name: &str) -> bool {
    !name.contains("idempotency") && CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    RESERVED_NAMES.contains(&&*name)
        || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn may_be_forwarded(name: &str) -> bool {
    !looks_like_credential(&name.to_ascii_lowercase()) && !is_reserved(name)
}

/// The headers with the event's id and type, which are no credentials whatever they are called.
fn labels(verifier: &Verifier) -> impl Iterator<Item = &str> {
    let scheme = &verifier.scheme;
    scheme.id.iter().chain(&scheme.event_type).filter_map(|location| match location {
        Location::Header(name) => Some(&**name),
        _ => None,
    })
}

/// Catches a credential under a name that does not give it away.
fn holds_credential(verifier: &Verifier, name: &str, value: &str) -> bool {
    let first_word = value.split_once(' ').map_or("", |(word, _)| word);
    let mut secrets = verifier.credentials.iter().map(|secret| secret.text.expose_secret().trim());
    verifier.scheme.auth.headers().iter().any(|proof| proof.eq_ignore_ascii_case(name))
        || ["basic", "bearer"].iter().any(|scheme| first_word.eq_ignore_ascii_case(scheme))
        || secrets.any(|secret| secret.len() >= MIN_RECOGNISABLE_SECRET && value.contains(secret))
}

pub(crate) fn stored(verifier: &Verifier, headers: &HeaderMap) -> Vec<(String, String)> {
    let mut room = MAX_STORED_BYTES;
    let entry = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        let (name, value) = (name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        let is_label = || labels(verifier).any(|label| label.eq_ignore_ascii_case(name));
        let is_secret = (looks_like_credential(name) && !is_label())
            || holds_credential(verifier, name, &value);
        let value =
            if is_secret { REDACTED } else { &value[..value.floor_char_boundary(MAX_VALUE)] };
        room = room.checked_sub(name.len() + value.len())?;
        Some((name.to_owned(), value.to_owned()))
    };
    headers.iter().filter_map(entry).take(MAX_STORED_HEADERS).collect()
}

pub(crate) fn forwarded(verifier: &Verifier, request: &Request<'_>) -> Vec<(String, String)> {
    // A GET's payload is its query, which none of its headers describes.
    let (mut forwarded, of_body) = match *request.method {
        Method::GET => (vec![("content-type".to_owned(), form::TYPE.to_owned())], &[][..]),
        _ => (Vec::new(), &BODY_HEADERS[..]),
    };
    let labels = labels(verifier).filter(|name| !is_reserved(name));
    let others = verifier.scheme.event_headers.iter().map(|name| &**name);
    let others = others.filter(|name| may_be_forwarded(name));
    for name in of_body.iter().copied().chain(labels).chain(others) {
        if let Some(value) = request.headers.get(name).and_then(|value| value.to_str().ok())
            && value.len() <= MAX_VALUE
            && !holds_credential(verifier, name, value)
            && !forwarded.iter().any(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            forwarded.push((name.to_ascii_lowercase(), value.to_owned()));
        }
    }
    forwarded
}
