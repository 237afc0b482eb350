//! Secrets, and the signatures made with them.
//!
//! The secret chooses the algorithm, never the request, so a public key cannot be passed off as an
//! HMAC key.

use std::fmt;
use std::sync::Arc;

use aws_lc_rs::hmac;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::Format;

/// Writes padding, and reads with or without it.
pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A secret that the format cannot use. The message says why, and never shows the secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSecret(pub(super) &'static str);

/// A secret, decoded.
#[derive(Clone)]
pub(super) enum Key {
    Hmac { key: Arc<hmac::Key>, length: usize },
    Private(Arc<Ed25519KeyPair>),
    Public([u8; 32]),
}

impl Key {
    pub(super) fn parse(format: Format, secret: &str) -> Result<Self, InvalidSecret> {
        let trimmed = secret.trim();
        if trimmed.is_empty() {
            return Err(InvalidSecret("the secret is empty"));
        }
        if format == Format::NextPdf {
            return Ok(Self::hmac(secret.as_bytes()));
        }
        let (kind, encoded) = trimmed.split_once('_').unwrap_or(("whsec", trimmed));
        let bytes = BASE64.decode(encoded).unwrap_or_default();
        match kind {
            "whsec" if !bytes.is_empty() => Ok(Self::hmac(&bytes)),
            "whsk" => match bytes.split_at_checked(32) {
                Some((seed, [])) => Ed25519KeyPair::from_seed_unchecked(seed).ok(),
                Some((seed, public)) => Ed25519KeyPair::from_seed_and_public_key(seed, public).ok(),
                None => None,
            }
            .map(|pair| Self::Private(pair.into()))
            .ok_or(InvalidSecret(
                "a `whsk_` key is the base64 of a 32-byte Ed25519 seed, alone or followed by its public key",
            )),
            "whpk" => bytes
                .try_into()
                .map(Self::Public)
                .map_err(|_| InvalidSecret("a `whpk_` key is the base64 of 32 bytes")),
            _ => Err(InvalidSecret("a `standard` secret is `whsec_` or `whsk_` followed by base64")),
        }
    }

    fn hmac(bytes: &[u8]) -> Self {
        Self::Hmac { key: hmac::Key::new(hmac::HMAC_SHA256, bytes).into(), length: bytes.len() }
    }
}

/// A secret made ready to sign in one format. Cheap to clone.
#[derive(Clone)]
pub struct SigningKey {
    format: Format,
    key: Key,
}

impl SigningKey {
    /// For [`Format::NextPdf`] the key is the secret's text, whatever it looks like. For
    /// [`Format::Standard`] it is `whsec_` and 24 to 64 bytes in base64, which signs with HMAC, or
    /// a `whsk_` key, which signs with Ed25519.
    ///
    /// # Errors
    ///
    /// When the secret is blank, or not of the format's shape.
    pub fn new(format: Format, secret: &str) -> Result<Self, InvalidSecret> {
        match Self::of_any_length(format, secret)? {
            Self { key: Key::Hmac { length: ..24 | 65.., .. }, format: Format::Standard } => Err(
                InvalidSecret("a `standard` secret is `whsec_` and the base64 of 24 to 64 bytes"),
            ),
            key => Ok(key),
        }
    }

    /// Svix allows a longer secret than the specification does.
    pub(super) fn for_svix(secret: &str) -> Result<Self, InvalidSecret> {
        match Self::of_any_length(Format::Standard, secret) {
            Ok(Self { key: Key::Hmac { length: ..24 | 76.., .. }, .. }) | Err(_) => {
                Err(InvalidSecret(
                    "a `svix` secret is `whsec_` and the base64 of 24 to 75 bytes, or a `whsk_` key",
                ))
            }
            key => key,
        }
    }

    fn of_any_length(format: Format, secret: &str) -> Result<Self, InvalidSecret> {
        match Key::parse(format, secret)? {
            Key::Public(_) => {
                Err(InvalidSecret("a `whpk_` key is public and cannot sign: give its `whsk_` key"))
            }
            key => Ok(Self { format, key }),
        }
    }

    /// For a `whsk_` secret, the `whpk_` key that receivers verify with.
    pub fn public_key(&self) -> Option<String> {
        let Key::Private(pair) = &self.key else { return None };
        Some(format!("whpk_{}", BASE64.encode(pair.public_key())))
    }

    /// The signature as it is written in the header. `None` when the key is for another format, or
    /// the provider refuses.
    pub(crate) fn sign(
        &self,
        format: Format,
        id: &str,
        timestamp: &str,
        body: &[u8],
    ) -> Option<String> {
        let parts = standard_parts(id, timestamp, body);
        match (format, &self.key) {
            _ if format != self.format => None,
            (Format::NextPdf, Key::Hmac { key, .. }) => {
                Some(nextpdf_signature(key, timestamp, body))
            }
            (Format::Standard, Key::Hmac { key, .. }) => Some(labelled("v1,", mac(key, &parts))),
            (Format::Standard, Key::Private(pair)) => {
                Some(labelled("v1a,", pair.try_sign(&parts.concat()).ok()?))
            }
            _ => None,
        }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("format", &self.format).finish_non_exhaustive()
    }
}

/// A new `whsk_` secret for [`Format::Standard`]. Receivers get [`SigningKey::public_key`].
pub fn generate_ed25519_secret() -> String {
    labelled("whsk_", crate::random_bytes::<32>())
}

pub(crate) fn nextpdf_mac(key: &hmac::Key, timestamp: &str, body: &[u8]) -> hmac::Tag {
    mac(key, &nextpdf_parts(timestamp, body))
}

fn nextpdf_signature(key: &hmac::Key, timestamp: &str, body: &[u8]) -> String {
    let mut digits = [0; 64];
    hex::encode_to_slice(nextpdf_mac(key, timestamp, body), &mut digits)
        .expect("SHA-256 has 64 hex digits");
    ["sha256=", &String::from_utf8_lossy(&digits)].concat()
}

pub(super) fn nextpdf_parts<'a>(timestamp: &'a str, body: &'a [u8]) -> [&'a [u8]; 3] {
    [timestamp.as_bytes(), b".", body]
}

pub(super) fn standard_parts<'a>(id: &'a str, timestamp: &'a str, body: &'a [u8]) -> [&'a [u8]; 5] {
    [id.as_bytes(), b".", timestamp.as_bytes(), b".", body]
}

/// Takes the message in parts so that the body is not copied.
pub(super) fn mac(key: &hmac::Key, parts: &[&[u8]]) -> hmac::Tag {
    let mut context = hmac::Context::with_key(key);
    parts.iter().for_each(|part| context.update(part));
    context.sign()
}

fn labelled(label: &str, bytes: impl AsRef<[u8]>) -> String {
    let mut text = label.to_owned();
    BASE64.encode_string(bytes, &mut text);
    text
}
