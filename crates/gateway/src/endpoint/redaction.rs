//! Keeping an endpoint's write-only values out of what is stored and shown.
//!
//! Receivers repeat what they were sent: "invalid key sk_123", or "Cannot POST /hooks/T0/B0/x7Qp".
//! They may escape it on the way, for JSON, HTML or a URL. Escaping leaves letters and digits
//! alone, so each long run of those is looked for as well as the whole value.

use std::{collections::BTreeSet, ops::Range};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::HeaderMap;
use memchr::memmem;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{mask::HIDDEN, settings::Sealed};

/// Anything shorter is no secret, and turns up in ordinary text.
const SHORTEST_VALUE: usize = 4;
const SHORTEST_TOKEN: usize = 8;
/// A shorter run of lower-case letters, such as "webhooks", is taken for a word.
const SHORTEST_LOWER_CASE_TOKEN: usize = 16;
/// Their values describe the request, and a reply that names them is worth reading.
const OPEN_HEADERS: [&str; 3] = ["accept", "content-type", "user-agent"];

#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// What requests carry.
    sent: BTreeSet<String>,
    /// The receiver has these too. Only whole ones are hidden, since whoever picks the receiver
    /// could otherwise guess one piece by piece.
    signing_secrets: Vec<String>,
}

impl Redactor {
    pub fn of(sealed: &Sealed) -> Self {
        let secrets = sealed.secrets.0.iter().map(|secret| secret.text.clone());
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_TOKEN);
        let mut redactor = Self { signing_secrets: secrets.collect(), sent: BTreeSet::new() };
        for (name, value) in &sealed.headers {
            if !OPEN_HEADERS.iter().any(|open| name.eq_ignore_ascii_case(open)) {
                redactor.add_header(value);
            }
        }
        if let Some(credentials) = &sealed.credentials {
            let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
            let pair = Vec::from_iter(percent_decode_str(&format!("{user}:{password}")));
            redactor.add(&BASE64_STANDARD.encode(pair), SHORTEST_VALUE);
            redactor.add(if password.is_empty() { user } else { password }, SHORTEST_VALUE);
        }
        redactor.add_url(&sealed.url);
        redactor
    }

    /// For a request whose secrets the endpoint's settings do not tell. A script can put one in
    /// any header, but a short value is more likely a word, unless the header's name says otherwise.
    pub fn add_request(&mut self, url: &str, headers: &HeaderMap) {
        self.add_url(url);
        for (name, value) in headers {
            if let Ok(text) = value.to_str()
                && !OPEN_HEADERS.contains(&name.as_str())
                && (value.is_sensitive() || text.len() >= SHORTEST_TOKEN)
            {
                self.add_header(text);
            }
        }
    }

    fn add_url(&mut self, url: &str) {
        if let Ok(url) = Url::parse(url) {
            self.add(url.path(), SHORTEST_TOKEN);
            self.add_query(url.query().unwrap_or_default());
        }
    }

    pub fn add_query(&mut self, query: &str) {
        let values =
            query.split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        values.for_each(|value| self.add(value, SHORTEST_TOKEN));
    }

    pub fn add_header(&mut self, value: &str) {
        self.add(value, SHORTEST_VALUE);
        // The token of "Bearer abc" is often repeated without the word before it.
        self.add(value.rsplit(' ').next().unwrap_or_default(), SHORTEST_VALUE);
    }

    fn add(&mut self, value: &str, shortest: usize) {
        for spelling in [value, &percent_decode_str(value).decode_utf8_lossy()] {
            let runs = spelling.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_token);
            let whole = Some(spelling).filter(|whole| whole.len() >= shortest);
            self.sent.extend(runs.chain(whole).map(Into::into));
        }
    }

    pub fn apply(&self, reply: Bytes) -> Bytes {
        let mut found = Vec::<Range<usize>>::new();
        for secret in self.sent.iter().chain(&self.signing_secrets) {
            if secret.len() <= reply.len() {
                found.extend(memmem::find_iter(&reply, secret).map(|at| at..at + secret.len()));
            }
        }
        found.extend(self.sent.iter().filter_map(|secret| cut_short(secret.as_bytes(), &reply)));
        if found.is_empty() {
            return reply;
        }
        found.sort_unstable_by_key(|range| range.start);
        let (mut redacted, mut copied) = (Vec::new(), 0);
        for range in found {
            if range.start > copied || redacted.is_empty() {
                redacted.extend([&reply[copied..range.start], HIDDEN.as_bytes()].concat());
            }
            copied = copied.max(range.end);
        }
        [&redacted, &reply[copied..]].concat().into()
    }
}

fn is_token(run: &&str) -> bool {
    let is_lower_case = run.bytes().all(|byte| byte.is_ascii_lowercase());
    run.len() >= if is_lower_case { SHORTEST_LOWER_CASE_TOKEN } else { SHORTEST_TOKEN }
}

/// Only the start of a reply is kept, and that may end in the middle of a secret.
fn cut_short(secret: &[u8], reply: &[u8]) -> Option<Range<usize>> {
    let mut lengths = (SHORTEST_TOKEN..secret.len().min(reply.len() + 1)).rev();
    let length = lengths.find(|length| reply.ends_with(&secret[..*length]))?;
    Some(reply.len() - length..reply.len())
}

#[cfg(test)]
mod tests {
    use super::{super::SecretRing, *};

    #[test]
    fn write_only_values_are_hidden_however_a_reply_spells_them() {
        let headers =
            [("Authorization", "Bearer sk/Live4f9aQ2+x="), ("Accept", "text/plain"), ("X-V", "2")];
        let redactor = Redactor::of(&Sealed {
            url: "https://example.com/webhooks/Xk29fLq0?sig=a%2Fb-c-d-e".into(),
            secrets: SecretRing::only("signing-secret".into()),
            headers: headers.map(|(name, value)| (name.into(), value.into())).into(),
            credentials: Some("ann:p%40ss".into()),
            ..Sealed::default()
        });
        for (reply, expected) in [
            ("bad key Bearer sk/Live4f9aQ2+x=.", "bad key [hidden]."),
            (r#"{"key":"sk\/Live4f9aQ2\u002Bx="}"#, r#"{"key":"sk\/[hidden]\u002Bx="}"#),
            ("Cannot POST /webhooks/Xk29fLq0", "Cannot POST [hidden]"),
            ("sig a/b-c-d-e is wrong", "sig [hidden] is wrong"),
            ("Basic YW5uOnBAc3M= or p@ss", "Basic [hidden] or [hidden]"),
            ("signing-secret expected", "[hidden] expected"),
            ("the reply was cut at sk/Live4f", "the reply was cut at [hidden]"),
            ("2 webhooks as text/plain", "2 webhooks as text/plain"),
        ] {
            assert_eq!(redactor.apply(reply.into()), expected);
        }
    }
}
