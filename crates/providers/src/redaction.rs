//! Keeping credentials out of what is stored, since a key that may only read can see it.

use std::borrow::Cow;

use base64::prelude::*;
use bytes::Bytes;
use memchr::memmem;
use secrecy::ExposeSecret;

use crate::{expected::Expected, location::Location, scheme::Auth};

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

/// The text with the user and password of each URL in it replaced.
pub(crate) fn without_userinfo(text: &str) -> Cow<'_, str> {
    if !text.contains('@') {
        return text.into();
    }
    let mut parts = text.split("://");
    let mut redacted = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', '?', '#', ' ', '"', '>']).next().unwrap_or_default();
        redacted.extend(match authority.rfind('@') {
            Some(at) => ["://", REDACTED, &part[at..]],
            None => ["://", "", part],
        });
    }
    redacted.into()
}

/// Some senders repeat their token, or the URL that they were given, inside their events. `None` if
/// this body does not. A signed body is left as it is, since its sender never sends the secret.
pub(crate) fn body_without_secret(source: &Expected, body: &[u8]) -> Option<Bytes> {
    let auth = &source.scheme.auth;
    if !matches!(auth, Auth::Url | Auth::Token { .. } | Auth::Basic) {
        return None;
    }
    let mut texts = Vec::new();
    for secret in secrets(source).filter(|it| is_recognisable(it) || matches!(auth, Auth::Url)) {
        texts.extend(spellings(secret));
        if let (Auth::Basic, Some((_, password))) = (auth, secret.split_once(':')) {
            texts.push(BASE64_STANDARD_NO_PAD.encode(secret));
            texts.extend(
                is_recognisable(password).then(|| spellings(password)).into_iter().flatten(),
            );
        }
    }
    texts.sort_unstable();
    texts.dedup();
    let mut found: Vec<_> = (texts.iter())
        .flat_map(|text| memmem::find_iter(body, text).map(|start| (start, start + text.len())))
        .collect();
    if found.is_empty() {
        return None;
    }
    found.sort_unstable();
    let (mut redacted, mut copied) = (Vec::with_capacity(body.len()), 0);
    for (start, end) in found {
        if start >= copied {
            redacted.extend(&body[copied..start]);
            redacted.extend(REDACTED.as_bytes());
        }
        copied = end.max(copied);
    }
    redacted.extend(&body[copied..]);
    Some(redacted.into())
}

/// As it is, and as JSON, a form and a URL write it.
fn spellings(secret: &str) -> [String; 5] {
    let in_json = secret.replace('\\', r"\\").replace('"', r#"\""#);
    let in_form = String::from_iter(form_urlencoded::byte_serialize(secret.as_bytes()));
    [secret.into(), in_json.replace('/', r"\/"), in_json, in_form.replace('+', "%20"), in_form]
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
        || without_userinfo(&value) != value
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
