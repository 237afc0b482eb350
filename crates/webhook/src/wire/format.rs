//! The two wire formats and their bodies.
//!
//! A body is spliced together around `data` instead of being serialised, so that key order, big
//! numbers and escapes reach the receiver exactly as they were given.

use std::borrow::Cow;
use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};

/// How a webhook's body is laid out and signed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Format {
    /// NextPDF 3.1: `X-NextPDF-*` headers, and an HMAC of `{timestamp}.{body}`.
    #[default]
    NextPdf,
    /// Standard Webhooks: `webhook-*` headers, and an HMAC or Ed25519 signature of
    /// `{id}.{timestamp}.{body}`.
    Standard,
}

/// What a body is made from. [`Format::Standard`] uses the type, the time and the data.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    /// The same on every attempt, so that the receiver can drop repeats.
    pub delivery_id: &'a str,
    /// The job that the event is about.
    pub job_id: &'a str,
    /// Such as `invoice.paid`.
    pub event_type: &'a str,
    /// Valid JSON, which is copied untouched.
    pub data: &'a [u8],
    /// When the event happened. It is written to the millisecond.
    pub timestamp: Timestamp,
    /// The tenant that the event belongs to.
    pub tenant_id: &'a str,
}

/// A name that is not one of the [`Format`]s.
#[derive(Clone, Debug, thiserror::Error)]
#[error("unknown format {0:?}: expected `nextpdf` or `standard`")]
pub struct UnknownFormat(String);

impl Format {
    /// `nextpdf` or `standard`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::NextPdf => "nextpdf",
            Self::Standard => "standard",
        }
    }

    /// The request body for an event.
    pub fn body(self, envelope: &Envelope<'_>) -> Bytes {
        const ROOM_FOR_OTHER_FIELDS: usize = 256;
        let mut body = Body(Vec::with_capacity(envelope.data.len() + ROOM_FOR_OTHER_FIELDS));
        match self {
            Self::NextPdf => body
                .text(r#"{"delivery_id":"#, envelope.delivery_id)
                .text(r#","job_id":"#, envelope.job_id)
                .text(r#","event_type":"#, envelope.event_type)
                .json(r#","data":"#, envelope.data)
                .time(r#","timestamp":"#, envelope.timestamp.display_with_offset(Offset::UTC))
                .text(r#","tenant_id":"#, envelope.tenant_id),
            Self::Standard => body
                .text(r#"{"type":"#, envelope.event_type)
                .time(r#","timestamp":"#, envelope.timestamp)
                .json(r#","data":"#, envelope.data),
        };
        body.0.push(b'}');
        body.0.into()
    }

    /// A new secret: `whsec_` and 32 random bytes in base64, which suits both formats.
    pub fn generate_secret(self) -> String {
        format!("whsec_{}", BASE64_STANDARD.encode(crate::random_bytes::<32>()))
    }
}

struct Body(Vec<u8>);

impl Body {
    fn json(&mut self, label: &str, json: &[u8]) -> &mut Self {
        self.0.extend_from_slice(label.as_bytes());
        self.0.extend_from_slice(json);
        self
    }

    fn text(&mut self, label: &str, text: &str) -> &mut Self {
        if text.is_ascii() {
            self.0.extend_from_slice(label.as_bytes());
            serde_json::to_writer(&mut self.0, text).expect("a Vec takes every write");
            return self;
        }
        let quoted = serde_json::to_string(text).expect("every string has a JSON form");
        self.json(label, escape_non_ascii(&quoted).as_bytes())
    }

    fn time(&mut self, label: &str, time: impl fmt::Display) -> &mut Self {
        write!(self.0, "{label}\"{time:.3}\"").expect("a Vec takes every write");
        self
    }
}

/// Writes non-ASCII as PHP does. In JSON it occurs only inside strings, so no parsing is needed.
pub fn escape_non_ascii(json: &str) -> Cow<'_, str> {
    if json.is_ascii() {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => write!(escaped, "\\u{unit:04x}").expect("a String takes every write"),
        }
    }
    escaped.into()
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        [Self::NextPdf, Self::Standard]
            .into_iter()
            .find(|format| name.trim().eq_ignore_ascii_case(format.as_str()))
            .ok_or_else(|| UnknownFormat(name.to_owned()))
    }
}

impl TryFrom<String> for Format {
    type Error = UnknownFormat;

    fn try_from(name: String) -> Result<Self, UnknownFormat> {
        name.parse()
    }
}
