//! Keeping credentials out of what is stored, since a key that may only read can see it.

use std::borrow::Cow;

use bytes::Bytes;
use memchr::memmem;
use secrecy::ExposeSecret;

use crate::{expected::Expected, location::Location};

pub(crate) const REDACTED: &str = "[redacted]";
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

/// Too short or too common to be looked for inside a longer name. Azure's keys are called `code`.
const CREDENTIAL_PARAMETERS: &[&str] = &["code", "hash", "mac", "pw", "pwd"];

/// Judges a lower-case name.
pub(crate) fn looks_like_credential(name: &str) -> bool {
    !name.contains("idempotency") && CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

/// Catches a credential under a name that does not give it away.
pub(crate) fn holds_credential(source: &Expected, value: &str) -> bool {
    let first_word = value.split_once(' ').map_or("", |(word, _)| word);
    let is_jwt = value.starts_with("eyJ") && value.contains('.');
    is_jwt
        || ["basic", "bearer"].iter().any(|scheme| first_word.eq_ignore_ascii_case(scheme))
        || secrets(source).any(|secret| is_recognisable(secret) && value.contains(secret))
}

/// The query with the value of each credential replaced. The rest keeps its spelling.
pub(crate) fn query(source: &Expected, query: &str) -> String {
    // A secret that was not escaped may reach over several parameters.
    let query = (secrets(source).filter(|secret| is_recognisable(secret)))
        .fold(query.to_owned(), |query, secret| query.replace(secret, REDACTED));
    Vec::from_iter(query.split('&').map(|text| parameter(source, text))).join("&")
}

/// Some senders repeat the URL that they were given, and so its token, inside their events.
/// `None` if this body does not.
pub(crate) fn body_without_token(source: &Expected, body: &[u8]) -> Option<Bytes> {
    let mut found: Vec<_> = secrets(source)
        .flat_map(|token| memmem::find_iter(body, token).map(|start| (start, start + token.len())))
        .collect();
    if found.is_empty() {
        return None;
    }
    found.sort_unstable();
    let (mut redacted, mut copied) = (Vec::with_capacity(body.len()), 0);
    for (start, end) in found {
        redacted.extend(&body[copied..start.max(copied)]);
        redacted.extend(REDACTED.as_bytes());
        copied = end.max(copied);
    }
    redacted.extend(&body[copied..]);
    Some(redacted.into())
}

fn parameter<'a>(source: &Expected, text: &'a str) -> Cow<'a, str> {
    let Some((name, value)) = form_urlencoded::parse(text.as_bytes()).next() else {
        return text.into();
    };
    let is_credential =
        |text: &str| holds_credential(source, text) || secrets(source).any(|it| it == text);
    // The event's id and type are no credentials, whatever they are called.
    let is_label = (source.scheme.id.iter().chain(&source.scheme.event_type))
        .any(|at| matches!(at, Location::Query(label) if *label == name));
    let inner_query = value.split_once('?').map_or("", |(_, query)| query);
    let hides_value = (names_credential(&name) && !is_label)
        || is_credential(&value)
        || form_urlencoded::parse(inner_query.as_bytes()).any(|(name, _)| names_credential(&name));
    match text.split_once('=') {
        _ if is_credential(&name) => REDACTED.into(),
        Some((name, _)) if hides_value => format!("{name}={REDACTED}").into(),
        _ => text.into(),
    }
}

fn names_credential(parameter: &str) -> bool {
    let name = parameter.to_ascii_lowercase();
    looks_like_credential(&name) || CREDENTIAL_PARAMETERS.contains(&&*name)
}

fn secrets(source: &Expected) -> impl Iterator<Item = &str> {
    source.credentials.iter().map(|secret| secret.text.expose_secret().trim())
}

fn is_recognisable(secret: &str) -> bool {
    secret.len() >= MIN_RECOGNISABLE_SECRET
}
