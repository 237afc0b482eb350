//! A signature header, and the string that it covers.

use std::borrow::Cow;

use crate::{
    Rejection, Request,
    encoding::Encoding,
    key::{Algorithm, Message, Proof},
    location::{self, Location, Name},
};

/// No encoded signature is longer: HMAC-SHA512 and Ed25519 take 128 hex digits, ECDSA up to 144.
const MAX_ENCODED_SIGNATURE: usize = 160;

impl Encoding {
    pub(crate) fn decode_signature(
        self,
        algorithm: Algorithm,
        text: &[u8],
    ) -> Option<(Algorithm, Vec<u8>)> {
        let bytes = self.decode(Some(text).filter(|text| text.len() <= MAX_ENCODED_SIGNATURE)?)?;
        algorithm.fits(bytes.len()).then_some((algorithm, bytes))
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
