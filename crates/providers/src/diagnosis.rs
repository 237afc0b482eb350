//! Turns "it does not match" into something that an operator can act on.
//!
//! Apart from the URL's path, nothing that the sender wrote is quoted, so a reason stays short and
//! can leak neither a body nor a signature.

use std::sync::LazyLock;

use jiff::Timestamp;
use secrecy::ExposeSecret;

use crate::{
    Provider, Rejection, Request, catalog,
    expected::Expected,
    key::{Algorithm, ENCODE_THE_SECRET, Key, KeyFormat, Proof},
    scheme::{Auth, Scheme},
};

/// How many live secrets, and how many retired ones, a diagnosis tries.
const MAX_SUSPECTS: usize = 3;

static PROOF_HEADERS: LazyLock<Vec<(Provider, String)>> = LazyLock::new(|| {
    let mut headers = Vec::new();
    for (provider, scheme) in Provider::ALL.iter().filter_map(|&p| Some((p, catalog::scheme(p)?))) {
        headers.extend(scheme.auth.headers().into_iter().map(|name| (provider, name.to_owned())));
    }
    headers
});

/// When the proof is missing, says whose is there instead.
pub(crate) fn note_other_providers(
    rejection: Rejection,
    request: &Request<'_>,
    configured: Provider,
) -> Rejection {
    if ![Rejection::HEADER_MISSING, "field_missing"].contains(&rejection.code) {
        return rejection;
    }
    let seen: Vec<_> =
        PROOF_HEADERS.iter().filter(|(_, name)| request.headers.contains_key(name)).collect();
    if seen.is_empty() || seen.iter().any(|(provider, _)| *provider == configured) {
        return rejection;
    }
    let hints: Vec<_> = seen
        .iter()
        .take(3)
        .map(|(provider, name)| format!("{name} (provider {provider})"))
        .collect();
    let reason = format!(
        "{rejection}, but the request has {}; this source's provider is {configured}",
        hints.join(" or ")
    );
    Rejection { reason, ..rejection }
}

pub(crate) fn mismatch(scheme: &Scheme, proof: &Proof<'_>, request: &Request<'_>) -> Rejection {
    if proof.signatures.is_empty() {
        let reason = match scheme.auth {
            Auth::Url => "the URL does not end in the source's token",
            _ => "the token or credentials differ from the source's secret",
        };
        return Rejection::unauthorized(Rejection::TOKEN_MISMATCH, reason);
    }
    let mut reason = String::from(
        "the signature does not match: the secret is wrong, or the request was changed on its way",
    );
    if scheme.auth.covers_url() {
        // The query is left out: in a GET it is the event itself.
        let (url, query) = match request.url.split_once('?') {
            Some((url, _)) => (url, " with the request's query"),
            None => (request.url, ""),
        };
        let url: String = url.escape_debug().take(300).collect();
        reason += &format!("; the URL is signed too, and the one checked was {url}{query}");
    }
    Rejection::unauthorized(Rejection::SIGNATURE_MISMATCH, reason)
}

/// Tries the secrets that the sender may be using by mistake.
pub(crate) fn near_miss(
    source: &Expected,
    request: &Request<'_>,
    now: Timestamp,
) -> Option<Rejection> {
    let proof = source.scheme.auth.proof(request).ok()?;
    let matches = |keys: &[Key]| keys.iter().any(|key| key.accepts(&proof));
    let text_matches = |text: &str| source.scheme.key.parse(text).is_ok_and(|keys| matches(&keys));

    let secrets = source.credentials.iter();
    let retired = secrets.clone().filter_map(|secret| Some((secret, secret.retired_at(now)?)));
    if let Some((_, since)) = retired.take(MAX_SUSPECTS).find(|(secret, _)| matches(&secret.keys)) {
        let reason = format!("the sender still uses a secret that was retired at {since:.0}");
        return Some(Rejection::unauthorized("secret_retired", reason));
    }

    let live = secrets.filter(|secret| secret.retired_at(now).is_none()).take(MAX_SUSPECTS);
    let live: Vec<_> = live.map(|secret| secret.text.expose_secret()).collect();
    let is_key = |text: &&str| {
        Key::new(Algorithm::HmacSha256, text.trim().as_bytes())
            .is_some_and(|key| key.accepts(&proof))
    };
    if matches!(source.scheme.key, KeyFormat::Standard) && live.iter().any(is_key) {
        let reason = format!("the sender signs with the secret's own text: {ENCODE_THE_SECRET}");
        return Some(Rejection::unauthorized("secret_not_encoded", reason));
    }
    if source.scheme.key.is_encoded() {
        return None;
    }

    let newest = live.first()?.trim();
    let reason = if live.iter().any(|&text| text != text.trim() && text_matches(text.trim())) {
        "the source's secret has stray whitespace around it; the request matches without that"
    } else if ["\n", "\r\n", " "].iter().any(|end| text_matches(&format!("{newest}{end}"))) {
        "the sender's copy of the secret has stray whitespace at its end"
    } else {
        return None;
    };
    Some(Rejection::unauthorized("secret_whitespace", reason))
}
