//! Signatures beyond the two [`Format`]s: Svix's, a described one, or one of your own.

use std::{fmt, io};

use bytes::Bytes;
use hookgate_providers::{SchemeSigner, ToSign};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use jiff::Timestamp;

use super::{Format, InvalidSecret, SigningKey, WEBHOOK_ID, WEBHOOK_SIGNATURE, WEBHOOK_TIMESTAMP};

/// A request that is about to be signed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Unsigned<'a> {
    /// The HTTP method.
    pub method: &'a Method,
    /// Without credentials.
    pub url: &'a str,
    /// The same on every attempt. It is fit for a header.
    pub id: &'a str,
    /// It is fit for a header.
    pub event_type: &'a str,
    /// In Unix seconds.
    pub signed_at: i64,
    /// The whole body.
    pub body: &'a Bytes,
}

/// Adds a signature to each request. [`SvixSigner`] and [`SchemeSigner`] are built in.
pub trait Signer: fmt::Debug + Send + Sync {
    /// Adds the signature to `headers`, which holds all of the request's others.
    ///
    /// # Errors
    ///
    /// An error fails the attempt before anything is sent, and its text is recorded.
    fn sign(&self, request: Unsigned<'_>, headers: &mut HeaderMap) -> io::Result<()>;

    /// The headers that it adds, spelled as they should go out.
    fn header_names(&self) -> Vec<String>;
}

/// Standard Webhooks' signature, under both the `svix-*` and the `webhook-*` header names.
#[derive(Clone, Debug)]
pub struct SvixSigner(Vec<SigningKey>);

const SVIX_HEADERS: [[HeaderName; 2]; 3] = [
    [HeaderName::from_static("svix-signature"), WEBHOOK_SIGNATURE],
    [HeaderName::from_static("svix-id"), WEBHOOK_ID],
    [HeaderName::from_static("svix-timestamp"), WEBHOOK_TIMESTAMP],
];

impl SvixSigner {
    /// Each secret adds a signature, as during a rotation.
    ///
    /// # Errors
    ///
    /// When a secret is neither `whsec_` and the base64 of 24 to 75 bytes, nor a `whsk_` key.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, InvalidSecret> {
        secrets.into_iter().map(SigningKey::for_svix).collect::<Result<_, _>>().map(Self)
    }
}

impl Signer for SvixSigner {
    fn sign(&self, request: Unsigned<'_>, headers: &mut HeaderMap) -> io::Result<()> {
        let Unsigned { id, signed_at, body, .. } = request;
        let timestamp = signed_at.to_string();
        let signatures = self.0.iter().map(|key| key.sign(Format::Standard, id, &timestamp, body));
        let signatures = signatures.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
        let signature = signatures.ok_or_else(|| io::Error::other("no key can sign"))?.join(" ");
        for (names, value) in SVIX_HEADERS.into_iter().zip([&*signature, id, &timestamp]) {
            let value = HeaderValue::try_from(value).map_err(io::Error::other)?;
            for name in names {
                headers.try_insert(name, value.clone()).map_err(io::Error::other)?;
            }
        }
        Ok(())
    }

    fn header_names(&self) -> Vec<String> {
        SVIX_HEADERS.as_flattened().iter().map(ToString::to_string).collect()
    }
}

impl Signer for SchemeSigner {
    fn sign(&self, request: Unsigned<'_>, headers: &mut HeaderMap) -> io::Result<()> {
        let Unsigned { method, url, id, event_type, signed_at, body } = request;
        let time = Timestamp::from_second(signed_at).map_err(io::Error::other)?;
        self.sign(ToSign { url, method, id, event_type, time, body }, headers)
            .map_err(io::Error::other)
    }

    fn header_names(&self) -> Vec<String> {
        self.header_names()
    }
}
