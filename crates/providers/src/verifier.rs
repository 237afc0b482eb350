//! The order of the checks, which is the same for every provider: method, handshake, proof, key,
//! decompression, timestamp, and only then the body's meaning.

use std::{fmt, mem};

use bytes::Bytes;
use http::{HeaderMap, Method};
use jiff::Timestamp;

use crate::{
    DEFAULT_DECODED_LIMIT, Event, InvalidSetting, Provider, Rejection, RejectionKind, Reply,
    Request, Secret, Settings, Verdict, catalog, decompress, diagnosis,
    dialect::{custom, meta, nextpdf, slack, standard},
    expected::{Credential, Expected},
    headers, json,
    key::Key,
    location, redaction,
    scheme::{Auth, Authentic, Scheme},
    verdict::content_key,
};

/// Each secret costs a forged request one more pass over its body.
const MAX_LIVE_SECRETS: usize = 16;

/// Verifies one source's requests. Build it once: that is when keys are parsed.
pub struct Verifier {
    provider: Provider,
    pub(crate) expected: Expected,
    verify_token: Option<Key>,
    has_default_window: bool,
    max_decoded_size: usize,
}

impl Verifier {
    /// Checks the settings and parses the secrets, which come newest first.
    ///
    /// A named provider may have no secret yet, since some issue one only once they have the URL.
    ///
    /// # Errors
    ///
    /// A secret is blank or malformed, a setting is one that the provider would ignore, or a
    /// `generic` or `custom` source has no secret.
    pub fn new(settings: &Settings, secrets: &[Secret]) -> Result<Self, InvalidSetting> {
        let provider = settings.provider;
        let mut scheme = scheme(settings)?;
        if secrets.is_empty() && matches!(provider, Provider::Generic | Provider::Custom) {
            return Err(InvalidSetting::new("secret", format!("is required for {provider}")));
        }
        let credentials = credentials(&scheme, secrets)?;
        let mut keys = credentials.iter().flat_map(|credential| &credential.keys);
        if !secrets.is_empty() && keys.all(|key| matches!(key, Key::Token(_))) {
            scheme.clock = None;
        }
        if let Some(seconds) = settings.tolerance_seconds {
            let invalid = |problem: String| InvalidSetting::new("tolerance_seconds", problem);
            match &mut scheme.clock {
                None => Err(invalid(format!(
                    "does not apply: this {provider} source gets no signed timestamp"
                )))?,
                Some(_) if seconds == 0 => Err(invalid("must be at least 1".into()))?,
                Some(clock) => clock.tolerance_seconds = seconds,
            }
        }
        Ok(Self {
            provider,
            expected: Expected { scheme, credentials },
            verify_token: verify_token(settings)?,
            has_default_window: settings.tolerance_seconds.is_none(),
            max_decoded_size: DEFAULT_DECODED_LIMIT,
        })
    }

    /// Changes how deep a `generic` body may nest, from 128. Any depth is safe to read.
    #[must_use]
    pub fn with_max_nesting(mut self, depth: usize) -> Self {
        self.expected.scheme.max_nesting = depth;
        self
    }

    /// Changes how large a compressed body may be once it is decoded, from 25 MiB.
    #[must_use]
    pub fn with_max_decoded_size(self, max_decoded_size: usize) -> Self {
        Self { max_decoded_size, ..self }
    }

    /// The HTTP methods that the provider uses, as an `Allow` header lists them.
    pub fn allowed_methods(&self) -> &'static str {
        match self.provider {
            Provider::Custom => "GET, HEAD, POST, PUT",
            Provider::Meta | Provider::Twilio => "GET, POST",
            _ => "POST",
        }
    }

    /// For the `WWW-Authenticate` header of a 401. Many HTTP clients send Basic credentials only
    /// once they have been asked for them.
    pub fn challenge(&self) -> &'static str {
        match self.expected.scheme.auth {
            Auth::Basic => r#"Basic realm="webhooks", charset="UTF-8""#,
            _ => "Signature",
        }
    }

    /// Whether the secret is the last segment of the URL's path.
    pub fn has_token_in_url(&self) -> bool {
        matches!(self.expected.scheme.auth, Auth::Url)
    }

    /// Whether there is a secret. Without one, events are refused as [`RejectionKind::NoSecret`].
    pub fn has_secret(&self) -> bool {
        !self.expected.credentials.is_empty()
    }

    /// The window in force, or `None` when no timestamp is signed.
    pub fn tolerance_seconds(&self) -> Option<u32> {
        self.expected.scheme.clock.as_ref().map(|clock| clock.tolerance_seconds)
    }

    /// Decides whether a request is authentic, and what it holds.
    ///
    /// # Errors
    ///
    /// The reason for refusing it, as far as that is known without further work.
    pub fn verify(&self, request: &Request<'_>, now: Timestamp) -> Result<Verdict, Rejection> {
        self.check_method(request.method)?;
        if let Some(reply) = self.unsigned_handshake(request, now)? {
            return Ok(Verdict::Handshake(reply));
        }
        let verify = || self.verify_proof(request, now);
        if self.provider == Provider::Custom
            && let Some(verdict) = custom::answer_check(&self.expected.scheme, request, verify)?
        {
            return Ok(verdict);
        }
        verify()
    }

    fn verify_proof(&self, request: &Request<'_>, now: Timestamp) -> Result<Verdict, Rejection> {
        if !self.has_secret() {
            let reason = "the source has no secret yet";
            return Err(Rejection::new(RejectionKind::NoSecret, "no_secret", reason));
        }
        let proof = (self.expected.scheme.auth.proof(request)).map_err(|rejection| {
            diagnosis::note_other_providers(rejection, request, self.provider)
        })?;
        let key = (self.live_keys(now).find(|key| key.accepts(&proof)))
            .ok_or_else(|| diagnosis::mismatch(&self.expected.scheme, &proof, request))?;

        let decoded = self.decode(request)?;
        let content = decoded.as_ref().unwrap_or(request.body);
        let redacted = redaction::body_without_secret(&self.expected, content);
        let readable = Request { body: redacted.as_ref().unwrap_or(content), ..*request };
        self.check_time(&readable, key, now)?;
        let authentic =
            Authentic { request: readable, scheme: &self.expected.scheme, proof: &proof, key };
        let verdict = (self.expected.scheme.read)(&authentic)?;
        Ok(as_sent(verdict, request.body, decoded.as_ref()))
    }

    /// Whether a request that [`Self::verify`] refused could pass with another secret. One whose
    /// URL is its credential cannot, since the sender does not choose that token.
    pub fn could_pass_with_another_secret(&self, rejection: &Rejection) -> bool {
        rejection.kind == RejectionKind::NoSecret
            || (rejection.is_mismatch() && !self.has_token_in_url())
    }

    /// Looks for a more exact cause of a mismatch: a retired secret, stray whitespace around
    /// one, or one that is not encoded. This hashes the body several more times, so limit how often it is called.
    pub fn explain(
        &self,
        request: &Request<'_>,
        now: Timestamp,
        rejection: Rejection,
    ) -> Rejection {
        rejection
            .is_mismatch()
            .then(|| diagnosis::near_miss(&self.expected, request, now))
            .flatten()
            .unwrap_or(rejection)
    }

    /// The headers to keep with an event: lower-case names, with credentials and signatures
    /// redacted, up to 100 headers and 16 KiB.
    pub fn stored_headers(&self, headers: &HeaderMap) -> Vec<(String, String)> {
        headers::stored(&self.expected, headers)
    }

    /// A query to keep with an event, with its credentials redacted.
    pub fn stored_query(&self, query: &str) -> String {
        redaction::query(&self.expected, query)
    }

    /// The headers to forward with an event, by lower-case names: its payload's type and encoding,
    /// and those that describe it. None is a credential, a signature or one that Hookgate sets when
    /// it signs.
    pub fn forwarded_headers(&self, request: &Request<'_>, event: &Event) -> Vec<(String, String)> {
        headers::forwarded(&self.expected, request, event)
    }

    fn live_keys(&self, now: Timestamp) -> impl Iterator<Item = &Key> {
        let live =
            self.expected.credentials.iter().filter(move |secret| secret.retired_at(now).is_none());
        live.take(MAX_LIVE_SECRETS).flat_map(|secret| &secret.keys)
    }

    fn unsigned_handshake(
        &self,
        request: &Request<'_>,
        now: Timestamp,
    ) -> Result<Option<Reply>, Rejection> {
        let is_signed =
            || self.expected.scheme.auth.headers().iter().any(|&h| request.headers.contains_key(h));
        Ok(match self.provider {
            Provider::Meta if request.method == Method::GET => {
                Some(meta::answer_subscription(request, self.verify_token.as_ref())?)
            }
            Provider::Slack => slack::answer_ssl_check(request),
            Provider::Standard if !is_signed() => {
                self.live_keys(now).find_map(|key| standard::answer_challenge(request, key))
            }
            _ => None,
        })
    }

    fn check_method(&self, method: &Method) -> Result<(), Rejection> {
        let allowed = self.allowed_methods();
        if allowed.split(", ").any(|name| name == method) {
            return Ok(());
        }
        let reason =
            format!("a {} source takes {allowed}, not {:.20}", self.provider, method.as_str());
        Err(Rejection::new(RejectionKind::MethodNotAllowed, "method_not_allowed", reason))
    }

    fn decode(&self, request: &Request<'_>) -> Result<Option<Bytes>, Rejection> {
        let Some(encoding) = request.header("content-encoding") else { return Ok(None) };
        decompress(encoding, request.body, self.max_decoded_size).map_err(|error| {
            Rejection::new(RejectionKind::TooLarge, "too_large", error.to_string())
        })
    }

    fn check_time(
        &self,
        request: &Request<'_>,
        key: &Key,
        now: Timestamp,
    ) -> Result<(), Rejection> {
        let (Some(clock), Key::Hmac(..) | Key::Public(..)) = (&self.expected.scheme.clock, key)
        else {
            return Ok(());
        };
        match location::require(&clock.at, request) {
            Ok(text) if self.provider == Provider::NextPdf && self.has_default_window => {
                clock.check(&text, now)?;
                nextpdf::check_time_of_forwarded(clock, &text, request, now)
            }
            Ok(text) => clock.check(&text, now),
            // Linear's time is in the body, and an unreadable body must not cost a signed event.
            Err(_) if self.provider == Provider::Linear && !json::is_object(request.body) => Ok(()),
            Err(rejection) => Err(rejection),
        }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("provider", &self.provider).finish_non_exhaustive()
    }
}

/// Relates a verdict on the decoded body to the body that was sent.
fn as_sent(mut verdict: Verdict, body: &Bytes, decoded: Option<&Bytes>) -> Verdict {
    let Verdict::Events { events, former_keys, .. } = &mut verdict else { return verdict };
    if let Some(decoded) = decoded {
        for event in events.iter_mut().filter(|event| event.is_whole(decoded)) {
            event.decoded = Some(mem::replace(&mut event.payload, body.clone()));
        }
    }
    // Version 0.1 could not read such a body, and knew it by its hash.
    let was_unreadable = decoded.is_some() || json::without_bom(body).len() < body.len();
    if was_unreadable && events.iter().any(|event| event.dedup_key.is_some()) {
        former_keys.push(content_key(body).into());
    }
    verdict
}

fn scheme(settings: &Settings) -> Result<Scheme, InvalidSetting> {
    match (catalog::scheme(settings.provider), &settings.custom) {
        (Some(scheme), None) => Ok(scheme),
        (None, Some(custom)) => custom.scheme(),
        (Some(_), Some(_)) => Err(InvalidSetting::new("custom", "needs the provider custom")),
        (None, None) => Err(InvalidSetting::new("custom", "is required for the provider custom")),
    }
}

fn credentials(scheme: &Scheme, secrets: &[Secret]) -> Result<Vec<Credential>, InvalidSetting> {
    let mut credentials = Vec::new();
    for Secret { text, expires_at } in secrets {
        match scheme.key.parse(text) {
            Ok(keys) => credentials.push(Credential {
                text: text.as_str().into(),
                keys,
                expires_at: *expires_at,
            }),
            // A secret on its way out may date from before the source changed provider.
            Err(_) if expires_at.is_some() && !credentials.is_empty() => {}
            Err(problem) => return Err(InvalidSetting::new("secret", problem)),
        }
    }
    Ok(credentials)
}

fn verify_token(settings: &Settings) -> Result<Option<Key>, InvalidSetting> {
    let problem = match settings.verify_token.as_deref() {
        None => return Ok(None),
        Some(_) if settings.provider != Provider::Meta => "applies only to the provider meta",
        Some(token) if token.trim().is_empty() => "must not be blank",
        Some(token) => return Ok(Some(Key::token(token))),
    };
    Err(InvalidSetting::new("verify_token", problem))
}
