//! Keys, and the one place where a signature meets a key.
//!
//! A key and a signature each carry an algorithm, and are compared only when those are equal. The
//! configured secret thus decides what is accepted: a public key can never serve as an HMAC key.

use std::borrow::Cow;

use aws_lc_rs::{
    constant_time::verify_slices_are_equal,
    digest::{Digest, SHA256, digest},
    hmac,
    signature::{ECDSA_P256_SHA256_ASN1, ED25519, ParsedPublicKey},
};
use serde::{Deserialize, Serialize};

use crate::encoding::Encoding;

/// Each public-key signature costs a pass over the body; HMAC makes one pass for all.
const MAX_PUBLIC_KEY_SIGNATURES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Algorithm {
    HmacSha1,
    #[default]
    HmacSha256,
    HmacSha384,
    HmacSha512,
    Ed25519,
    EcdsaP256Sha256,
}

impl Algorithm {
    pub(crate) fn hmac(self) -> Option<hmac::Algorithm> {
        match self {
            Self::HmacSha1 => Some(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY),
            Self::HmacSha256 => Some(hmac::HMAC_SHA256),
            Self::HmacSha384 => Some(hmac::HMAC_SHA384),
            Self::HmacSha512 => Some(hmac::HMAC_SHA512),
            Self::Ed25519 | Self::EcdsaP256Sha256 => None,
        }
    }

    /// Whether a signature could have this many bytes.
    pub(crate) fn fits(self, length: usize) -> bool {
        match self.hmac() {
            Some(hmac) => length == hmac.tag_len(),
            None if self == Self::Ed25519 => length == 64,
            None => (8..=72).contains(&length),
        }
    }
}

/// A signed string in pieces, so that the body is not copied to be hashed.
pub(crate) type Message<'a> = Vec<Cow<'a, [u8]>>;

/// What a request offers as proof of its sender.
#[derive(Default)]
pub(crate) struct Proof<'a> {
    pub signatures: Vec<(Algorithm, Vec<u8>)>,
    /// What may have been signed. Only Twilio leaves more than one possibility.
    pub messages: Vec<Message<'a>>,
    /// What follows each of those messages under an HMAC.
    pub ending: Message<'a>,
    pub token: Option<Cow<'a, [u8]>>,
}

impl Proof<'_> {
    fn signatures(&self, algorithm: Algorithm) -> impl Iterator<Item = &[u8]> {
        self.signatures.iter().filter(move |(a, _)| *a == algorithm).map(|(_, bytes)| &bytes[..])
    }
}

pub(crate) enum Key {
    Hmac(Algorithm, Box<hmac::Key>),
    Public(Algorithm, ParsedPublicKey),
    /// Tokens are compared by their hashes, which hides their length too.
    Token(Digest),
}

impl Key {
    pub(crate) fn new(algorithm: Algorithm, bytes: &[u8]) -> Option<Self> {
        let public = match algorithm.hmac() {
            _ if bytes.is_empty() => return None,
            Some(hmac) => return Some(Self::Hmac(algorithm, hmac::Key::new(hmac, bytes).into())),
            None if algorithm == Algorithm::Ed25519 => ParsedPublicKey::new(&ED25519, bytes),
            None => ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, bytes),
        };
        Some(Self::Public(algorithm, public.ok()?))
    }

    pub(crate) fn token(text: &str) -> Self {
        Self::Token(digest(&SHA256, text.as_bytes()))
    }

    /// The HMAC of a message, when this is a shared key.
    pub(crate) fn sign<'a, 'b: 'a>(
        &self,
        message: impl IntoIterator<Item = &'a Cow<'b, [u8]>>,
    ) -> Option<Vec<u8>> {
        let Self::Hmac(_, key) = self else { return None };
        let mut context = hmac::Context::with_key(key);
        message.into_iter().for_each(|piece| context.update(piece));
        Some(context.sign().as_ref().to_vec())
    }

    pub(crate) fn accepts(&self, proof: &Proof<'_>) -> bool {
        let equal = |a: &[u8], b: &[u8]| verify_slices_are_equal(a, b).is_ok();
        match self {
            Self::Token(expected) => (proof.token.as_ref())
                .is_some_and(|token| equal(expected.as_ref(), digest(&SHA256, token).as_ref())),
            Self::Hmac(algorithm, _) | Self::Public(algorithm, _)
                if proof.signatures(*algorithm).next().is_none() =>
            {
                false
            }
            Self::Hmac(algorithm, _) => (proof.messages.iter())
                .filter_map(|message| self.sign(message.iter().chain(&proof.ending)))
                .any(|expected| proof.signatures(*algorithm).any(|given| equal(&expected, given))),
            Self::Public(algorithm, key) => proof.messages.iter().any(|message| {
                let message = message.concat();
                let mut given = proof.signatures(*algorithm).take(MAX_PUBLIC_KEY_SIGNATURES);
                given.any(|signature| key.verify_sig(&message, signature).is_ok())
            }),
        }
    }
}

/// How the text of a secret becomes keys.
#[derive(Clone, Copy, Debug)]
pub(crate) enum KeyFormat {
    /// The text's own bytes, as an HMAC key for each algorithm.
    Text(&'static [Algorithm]),
    /// The text's own bytes, or what they decode to.
    Single(Algorithm, Option<Encoding>),
    /// `whsec_` and a shared key, or `whpk_` and an Ed25519 public key, in base64.
    Standard,
    /// A plain token, which is a Standard Webhooks key too when it looks like one.
    GitLab,
    Token,
    /// `user:password`.
    Basic,
}

impl KeyFormat {
    /// Whether the secret is decoded, which makes whitespace around it harmless.
    pub(crate) fn is_encoded(self) -> bool {
        matches!(self, Self::Single(_, Some(_)) | Self::Standard)
    }

    /// The keys for one secret, or what is wrong with it.
    pub(crate) fn parse(self, text: &str) -> Result<Vec<Key>, String> {
        if text.trim().is_empty() {
            return Err("must not be blank".into());
        }
        match self {
            Self::Text(algorithms) => {
                Ok(algorithms.iter().filter_map(|&a| Key::new(a, text.as_bytes())).collect())
            }
            Self::Single(algorithm, None) => {
                Ok(Key::new(algorithm, text.as_bytes()).into_iter().collect())
            }
            Self::Single(algorithm, Some(encoding)) => Ok(vec![decode(algorithm, encoding, text)?]),
            Self::Standard => Ok(vec![standard(text.trim())?]),
            Self::GitLab => {
                let signing = Some(text.trim()).filter(|text| text.starts_with("whsec_"));
                let signing = signing.and_then(|text| standard(text).ok());
                Ok(signing.into_iter().chain([Key::token(text)]).collect())
            }
            Self::Basic if !text.contains(':') => Err("must be written as user:password".into()),
            Self::Token | Self::Basic => Ok(vec![Key::token(text)]),
        }
    }
}

/// For a sender that signs with the secret's own text, against the specification.
pub(crate) const ENCODE_THE_SECRET: &str =
    "encode the whole text in base64, and give whsec_ followed by that";

fn standard(text: &str) -> Result<Key, String> {
    // Supabase shows a secret after the version of its signatures.
    let text =
        ["v1,", "v1a,"].iter().find_map(|version| text.strip_prefix(version)).unwrap_or(text);
    if text.starts_with("whsk_") {
        return Err("is the sender's private key; give its public key, which starts whpk_".into());
    }
    match text.strip_prefix("whpk_") {
        Some(public) => decode(Algorithm::Ed25519, Encoding::Base64, public),
        None => {
            let shared = text.strip_prefix("whsec_").unwrap_or(text);
            decode(Algorithm::HmacSha256, Encoding::Base64, shared)
                .map_err(|_| format!("must be whsec_ or whpk_ followed by base64. If the sender's key is the text itself, as Polar's is, {ENCODE_THE_SECRET}"))
        }
    }
}

/// Whitespace and PEM lines cannot be part of an encoded key, so they are dropped.
pub(crate) fn decoded_key(encoding: Encoding, text: &str) -> Option<Vec<u8>> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("-----"));
    let compact: String = lines.flat_map(str::split_whitespace).collect();
    encoding.decode(compact.as_bytes())
}

fn decode(algorithm: Algorithm, encoding: Encoding, text: &str) -> Result<Key, String> {
    decoded_key(encoding, text).and_then(|bytes| Key::new(algorithm, &bytes)).ok_or_else(|| {
        let what = match algorithm {
            Algorithm::Ed25519 => "an Ed25519 public key",
            Algorithm::EcdsaP256Sha256 => "a P-256 public key",
            _ => "a key",
        };
        format!("must be {what} in {}", encoding.name())
    })
}
