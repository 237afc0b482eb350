//! A signature header, and the string that it covers.

use std::borrow::Cow;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde::{Deserialize, Serialize};

use crate::{
    Rejection, Request,
    key::{Algorithm, Message, Proof},
    location::{self, Location, Name},
};

/// No encoded signature is longer: HMAC-SHA512 and Ed25519 take 128 hex digits, ECDSA up to 144.
const MAX_ENCODED_SIGNATURE: usize = 160;

const ANY_PADDING: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, ANY_PADDING);
const BASE64_URL: GeneralPurpose =
    GeneralPurpose::new(&alphabet::URL_SAFE, ANY_PADDING.with_encode_padding(false));

/// How bytes are written as text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    #[default]
    Hex,
    Base64,
    Base64Url,
}

impl Encoding {
    pub(crate) fn decode(self, text: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Hex => hex::decode(text).ok(),
            Self::Base64 => BASE64.decode(text).ok(),
            Self::Base64Url => BASE64_URL.decode(text).ok(),
        }
    }

    pub(crate) fn decode_signature(
        self,
        algorithm: Algorithm,
        text: &[u8],
    ) -> Option<(Algorithm, Vec<u8>)> {
        let bytes = self.decode(Some(text).filter(|text| text.len() <= MAX_ENCODED_SIGNATURE)?)?;
        algorithm.fits(bytes.len()).then_some((algorithm, bytes))
    }

    pub(crate) fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Hex => hex::encode(bytes),
            Self::Base64 => BASE64.encode(bytes),
            Self::Base64Url => BASE64_URL.encode(bytes),
        }
    }

    /// Whether this punctuation can occur in encoded text.
    pub(crate) fn uses(self, mark: char) -> bool {
        match self {
            Self::Hex => false,
            Self::Base64 => "+/=".contains(mark),
            Self::Base64Url => "-_=".contains(mark),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Hex => "hex",
            Self::Base64 => "base64",
            Self::Base64Url => "base64url",
        }
    }
}

/// One piece of a signed string.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Text(Name),
    Body,
    Url,
    Method,
    /// The value at the first of these locations, exactly as it was sent.
    Value(Vec<Location>),
}

pub(crate) const fn text(literal: &'static str) -> Piece {
    Piece::Text(Cow::Borrowed(literal))
}

/// A signature that travels in a header.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    /// Names for the same header, the usual one first.
    pub headers: Vec<Name>,
    /// What stands between entries, when the header is a list.
    pub separator: Option<char>,
    /// What an entry starts with, for each algorithm. Other entries are ignored.
    pub prefixes: Vec<(Name, Algorithm)>,
    pub encoding: Encoding,
    pub covers: Vec<Piece>,
}

impl Signature {
    /// The commonest kind: a prefix, then the hex HMAC-SHA256 of the body.
    pub(crate) fn new(header: &'static str, prefix: &'static str) -> Self {
        Self {
            headers: vec![header.into()],
            separator: None,
            prefixes: vec![(prefix.into(), Algorithm::HmacSha256)],
            encoding: Encoding::Hex,
            covers: vec![Piece::Body],
        }
    }

    pub(crate) fn or_header(mut self, name: &'static str) -> Self {
        self.headers.push(name.into());
        self
    }

    pub(crate) fn base64(self) -> Self {
        Self { encoding: Encoding::Base64, ..self }
    }

    pub(crate) fn algorithm(mut self, algorithm: Algorithm) -> Self {
        self.prefixes[0].1 = algorithm;
        self
    }

    pub(crate) fn list(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    pub(crate) fn over(self, pieces: impl Into<Vec<Piece>>) -> Self {
        Self { covers: pieces.into(), ..self }
    }

    pub(crate) fn proof<'a>(&'a self, request: &Request<'a>) -> Result<Proof<'a>, Rejection> {
        let signatures = self.given(request)?;
        Ok(Proof { signatures, messages: vec![self.message(request)?], ..Proof::default() })
    }

    /// The well-formed signatures in the header: at least one.
    pub(crate) fn given(
        &self,
        request: &Request<'_>,
    ) -> Result<Vec<(Algorithm, Vec<u8>)>, Rejection> {
        let header = (self.headers.iter())
            .find(|name| request.headers.contains_key(&***name))
            .ok_or_else(|| Rejection::header_missing(&self.headers[0]))?;
        let signatures: Vec<_> = location::entries(request, header, self.separator)
            .filter_map(|entry| self.decode(entry))
            .collect();
        if signatures.is_empty() {
            let (prefix, encoding) = (&self.prefixes[0].0, self.encoding.name());
            return Err(Rejection::signature_malformed(format!(
                "the {header} header holds no complete signature of the form {prefix}<{encoding}>"
            )));
        }
        Ok(signatures)
    }

    fn decode(&self, entry: &str) -> Option<(Algorithm, Vec<u8>)> {
        self.prefixes.iter().find_map(|(prefix, algorithm)| {
            let encoded = entry.strip_prefix(&**prefix)?.trim_start();
            self.encoding.decode_signature(*algorithm, encoded.as_bytes())
        })
    }

    pub(crate) fn message<'a>(&'a self, request: &Request<'a>) -> Result<Message<'a>, Rejection> {
        let piece = |piece: &'a Piece| match piece {
            Piece::Text(text) => Ok(text.as_bytes().into()),
            Piece::Body => Ok(request.body[..].into()),
            Piece::Url => Ok(request.url.as_bytes().into()),
            Piece::Method => Ok(request.method.as_str().as_bytes().into()),
            Piece::Value(locations) => location::require(locations, request),
        };
        self.covers.iter().map(piece).collect()
    }
}
