//! Header names, and the rules that keep a user's text from becoming part of the protocol.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

pub(crate) const WEBHOOK_ID: HeaderName = HeaderName::from_static("webhook-id");
pub(crate) const WEBHOOK_TIMESTAMP: HeaderName = HeaderName::from_static("webhook-timestamp");
pub(crate) const WEBHOOK_SIGNATURE: HeaderName = HeaderName::from_static("webhook-signature");

/// A header, or a header prefix, that cannot be sent. The message never shows a header's value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidHeader {
    /// The name is empty or has a character that HTTP forbids.
    #[error("{0:?} is not a valid header name")]
    Name(String),
    /// The named header's value has a line break, a control character or non-ASCII.
    #[error("the value of the header `{0}` must be printable ASCII on one line")]
    Value(HeaderName),
    /// The header carries the signature or belongs to the connection.
    #[error("the header `{0}` is reserved and cannot be set")]
    Reserved(HeaderName),
}

/// What the four headers of [`Format::NextPdf`](crate::Format::NextPdf) start with.
///
/// ```
/// let prefix: hookgate_webhook::HeaderPrefix = "X-Acme".parse()?; // X-Acme-Signature, and so on
/// assert_eq!(prefix.to_string(), "X-Acme");
/// # Ok::<(), hookgate_webhook::InvalidHeader>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct HeaderPrefix {
    text: Box<str>,
    /// The four names below, as they go out.
    spellings: [String; 4],
    pub(crate) signature: HeaderName,
    pub(crate) timestamp: HeaderName,
    pub(crate) delivery_id: HeaderName,
    pub(crate) event: HeaderName,
}

impl HeaderPrefix {
    pub(crate) fn nextpdf() -> &'static Self {
        // Static names are cloned without touching a shared reference count.
        static NEXTPDF: LazyLock<HeaderPrefix> = LazyLock::new(|| HeaderPrefix {
            text: "X-NextPDF".into(),
            spellings: spellings("X-NextPDF"),
            signature: HeaderName::from_static("x-nextpdf-signature"),
            timestamp: HeaderName::from_static("x-nextpdf-timestamp"),
            delivery_id: HeaderName::from_static("x-nextpdf-delivery-id"),
            event: HeaderName::from_static("x-nextpdf-event"),
        });
        &NEXTPDF
    }

    /// How `name` is spelled, if it is one of the four.
    pub(crate) fn spelling(&self, name: &HeaderName) -> Option<&str> {
        self.spellings
            .iter()
            .map(String::as_str)
            .find(|own| own.eq_ignore_ascii_case(name.as_str()))
    }
}

fn spellings(prefix: &str) -> [String; 4] {
    ["Signature", "Timestamp", "Delivery-Id", "Event"].map(|suffix| format!("{prefix}-{suffix}"))
}

impl Default for HeaderPrefix {
    fn default() -> Self {
        Self::nextpdf().clone()
    }
}

impl FromStr for HeaderPrefix {
    type Err = InvalidHeader;

    fn from_str(given: &str) -> Result<Self, InvalidHeader> {
        let text = given.trim().trim_end_matches('-');
        let name = |suffix| {
            HeaderName::try_from(format!("{text}-{suffix}"))
                .ok()
                .filter(|_| !text.is_empty())
                .ok_or_else(|| InvalidHeader::Name(given.to_owned()))
        };
        Ok(Self {
            text: text.into(),
            spellings: spellings(text),
            signature: name("signature")?,
            timestamp: name("timestamp")?,
            delivery_id: name("delivery-id")?,
            event: name("event")?,
        })
    }
}

impl fmt::Display for HeaderPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for HeaderPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HeaderPrefix").field(&self.text).finish()
    }
}

/// Checks a header that a user wants on every request, and keeps its value out of `Debug` output.
///
/// # Errors
///
/// When HTTP cannot carry it, or it is `Host`, a framing or hop-by-hop header, or one of either
/// format's own.
pub fn custom_header(
    name: &str,
    value: &str,
    prefix: &HeaderPrefix,
) -> Result<(HeaderName, HeaderValue), InvalidHeader> {
    let Ok(name) = HeaderName::try_from(name.trim()) else {
        // A whole `Name: value` line is sometimes pasted as the name.
        let before_value = name.split_inclusive(':').next().unwrap_or_default();
        return Err(InvalidHeader::Name(before_value.to_owned()));
    };
    if is_reserved(&name, prefix) {
        return Err(InvalidHeader::Reserved(name));
    }
    let Some(mut value) =
        HeaderValue::from_str(value.trim_ascii()).ok().filter(|_| value.is_ascii())
    else {
        return Err(InvalidHeader::Value(name));
    };
    value.set_sensitive(true);
    Ok((name, value))
}

pub(crate) fn is_reserved(name: &HeaderName, prefix: &HeaderPrefix) -> bool {
    let signs = [&prefix.signature, &prefix.timestamp, &prefix.delivery_id, &prefix.event];
    signs.contains(&name) || is_standard(name) || belongs_to_connection(name.as_str())
}

/// Whether a header, named in lower case, is `Host` or one that frames the request or its connection.
pub fn belongs_to_connection(name: &str) -> bool {
    matches!(
        name,
        "host"
            | "content-length"
            | "transfer-encoding"
            | "connection"
            | "expect"
            | "keep-alive"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "trailer"
            | "upgrade"
    )
}

/// Whether it is one of the three headers of Standard Webhooks.
pub(crate) fn is_standard(name: &HeaderName) -> bool {
    [WEBHOOK_ID, WEBHOOK_TIMESTAMP, WEBHOOK_SIGNATURE].contains(name)
}

/// Spells `x-api-key` as `X-Api-Key`.
pub(crate) fn title_case(name: &HeaderName) -> impl Iterator<Item = u8> {
    let mut previous = b'-';
    name.as_str().bytes().map(move |byte| match std::mem::replace(&mut previous, byte) {
        b'-' => byte.to_ascii_uppercase(),
        _ => byte,
    })
}

/// Percent-encodes what a header cannot carry: controls, non-ASCII, and spaces if one is at an end.
pub(crate) fn header_text(text: &str) -> Cow<'_, str> {
    const CONTROLS_AND_SPACE: &AsciiSet = &CONTROLS.add(b' ');
    let padded = text.starts_with(' ') || text.ends_with(' ');
    utf8_percent_encode(text, if padded { CONTROLS_AND_SPACE } else { CONTROLS }).into()
}
