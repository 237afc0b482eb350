//! The receiver's side: is this request recent, and signed by someone who has the secret?

use std::fmt;
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::signature::{ED25519, KeyPair, UnparsedPublicKey};
use base64::Engine;
use http::{HeaderMap, HeaderName};
use jiff::Timestamp;

use super::key::{BASE64, Key, mac, nextpdf_parts, standard_parts};
use super::{
    Format, HeaderPrefix, InvalidSecret, WEBHOOK_ID, WEBHOOK_SIGNATURE, WEBHOOK_TIMESTAMP,
};

/// Each Ed25519 signature costs a pass over the body, so a stranger may not send thousands.
const MAX_ED25519_SIGNATURES: usize = 16;

/// Why a webhook was not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// One of the receiver's own secrets is unusable.
    #[error(transparent)]
    Secret(#[from] InvalidSecret),
    /// A header that the format needs is absent.
    #[error("the header `{0}` is missing")]
    MissingHeader(HeaderName),
    /// A header is not of the shape that the format gives it.
    #[error("the header `{0}` is malformed")]
    MalformedHeader(HeaderName),
    /// The timestamp is too far in the past or the future.
    #[error("the timestamp is outside the tolerance")]
    Expired,
    /// No signature was made by any of the secrets over this request.
    #[error("the signature does not match")]
    Mismatch,
}

/// Checks a received webhook against each of `secrets`, allowing 300 s between the two clocks.
/// `body` must be the bytes as they arrived. [`Verifier`] has the options.
///
/// ```
/// use hookgate_webhook::{Format, JobEvent, VerifyError, WebhookPayload, http::HeaderMap, verify};
///
/// let payload = WebhookPayload::from_job_event(&JobEvent::new("job-1", "completed", 1), "acme")?;
/// let mut headers = HeaderMap::new();
/// headers.insert("x-nextpdf-timestamp", payload.signed_timestamp().into());
/// headers.insert("x-nextpdf-signature", format!("sha256={}", payload.sign("new secret")).parse()?);
///
/// let secrets = ["old secret", "new secret"];
/// verify(Format::NextPdf, secrets, &headers, payload.to_json().as_bytes())?;
/// assert_eq!(verify(Format::NextPdf, secrets, &headers, b"{}"), Err(VerifyError::Mismatch));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// When the request should be refused.
pub fn verify(
    format: Format,
    secrets: impl IntoIterator<Item: AsRef<str>>,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(), VerifyError> {
    Verifier::new(format, secrets)?.verify(headers, body)
}

/// [`verify`] with its secrets decoded once, and with options.
#[derive(Clone)]
pub struct Verifier {
    format: Format,
    keys: Vec<Key>,
    tolerance: Duration,
    prefix: HeaderPrefix,
}

impl Verifier {
    /// A match with any of `secrets` is enough, so that one can be rotated without downtime.
    /// [`Format::Standard`] takes `whsec_` secrets and `whpk_` public keys.
    ///
    /// # Errors
    ///
    /// When there is no secret, or one is blank or not of the format's shape.
    pub fn new(
        format: Format,
        secrets: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Self, InvalidSecret> {
        let keys = secrets.into_iter().map(|secret| Key::parse(format, secret.as_ref()));
        let keys: Vec<_> = keys.collect::<Result<_, _>>()?;
        if keys.is_empty() {
            return Err(InvalidSecret("no secret was given"));
        }
        Ok(Self { format, keys, tolerance: Duration::from_secs(300), prefix: Default::default() })
    }

    /// How far the timestamp may be in the past or the future. The default is 300 s.
    #[must_use]
    pub fn tolerance(self, tolerance: Duration) -> Self {
        Self { tolerance, ..self }
    }

    /// The sender's replacement for `X-NextPDF`.
    #[must_use]
    pub fn prefix(self, prefix: HeaderPrefix) -> Self {
        Self { prefix, ..self }
    }

    /// Checks a request against the system's clock.
    ///
    /// # Errors
    ///
    /// When the request should be refused.
    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), VerifyError> {
        self.verify_at(headers, body, Timestamp::now())
    }

    /// Checks a request as if it arrived at `now`.
    ///
    /// # Errors
    ///
    /// When the request should be refused.
    pub fn verify_at(
        &self,
        headers: &HeaderMap,
        body: &[u8],
        now: Timestamp,
    ) -> Result<(), VerifyError> {
        let matched = match self.format {
            Format::NextPdf => {
                let name = &self.prefix.signature;
                let given = header(headers, name)?
                    .strip_prefix("sha256=")
                    .and_then(|digits| hex::decode(digits).ok())
                    .ok_or_else(|| VerifyError::MalformedHeader(name.clone()))?;
                let timestamp = self.recent_timestamp(headers, &self.prefix.timestamp, now)?;
                let parts = nextpdf_parts(timestamp, body);
                self.keys.iter().any(
                    |key| matches!(key, Key::Hmac { key, .. } if equal(mac(key, &parts), &given)),
                )
            }
            Format::Standard => {
                let signatures = header(headers, &WEBHOOK_SIGNATURE)?;
                let timestamp = self.recent_timestamp(headers, &WEBHOOK_TIMESTAMP, now)?;
                let parts = standard_parts(header(headers, &WEBHOOK_ID)?, timestamp, body);
                self.keys.iter().any(|key| signed_standard(key, signatures, &parts))
            }
        };
        if matched { Ok(()) } else { Err(VerifyError::Mismatch) }
    }

    fn recent_timestamp<'a>(
        &self,
        headers: &'a HeaderMap,
        name: &HeaderName,
        now: Timestamp,
    ) -> Result<&'a str, VerifyError> {
        let text = header(headers, name)?;
        let seconds: i64 = text.parse().map_err(|_| VerifyError::MalformedHeader(name.clone()))?;
        let recent = seconds.abs_diff(now.as_second()) <= self.tolerance.as_secs();
        recent.then_some(text).ok_or(VerifyError::Expired)
    }
}

fn signed_standard(key: &Key, signatures: &str, parts: &[&[u8]]) -> bool {
    let labelled = |label| {
        let entries = signatures.split_ascii_whitespace();
        entries.filter_map(move |entry| BASE64.decode(entry.strip_prefix(label)?).ok())
    };
    let public_key = match key {
        Key::Hmac { key, .. } => {
            let expected = mac(key, parts);
            return labelled("v1,").any(|given| equal(expected, &given));
        }
        Key::Private(pair) => pair.public_key().as_ref(),
        Key::Public(bytes) => bytes,
    };
    let (public_key, message) = (UnparsedPublicKey::new(&ED25519, public_key), parts.concat());
    labelled("v1a,")
        .take(MAX_ED25519_SIGNATURES)
        .any(|given| public_key.verify(&message, &given).is_ok())
}

fn equal(expected: impl AsRef<[u8]>, given: &[u8]) -> bool {
    verify_slices_are_equal(expected.as_ref(), given).is_ok()
}

fn header<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<&'a str, VerifyError> {
    let value = headers.get(name).ok_or_else(|| VerifyError::MissingHeader(name.clone()))?;
    value.to_str().map(str::trim).map_err(|_| VerifyError::MalformedHeader(name.clone()))
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("format", &self.format)
            .field("tolerance", &self.tolerance)
            .field("prefix", &self.prefix)
            .finish_non_exhaustive()
    }
}
