//! What an authentic request amounts to.

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;

/// The most bytes in an event's id or type.
pub(crate) const MAX_LABEL: usize = 255;

/// What to do with a request that passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The provider is checking the URL: send the reply and store nothing.
    Handshake(Reply),
    /// Store the events, then reply.
    Events {
        /// One event, except that a SendGrid batch has any number, even none.
        events: Vec<Event>,
        /// The success reply that the provider requires, for duplicates too. `None` for `generic`.
        reply: Option<Reply>,
        /// A signed one-time token, where the signature does not cover the event itself. The
        /// caller must refuse a token that returns with a different event.
        nonce: Option<String>,
    },
}

impl Verdict {
    pub(crate) fn one(event: Event, reply: Reply) -> Self {
        Self::Events { events: vec![event], reply: Some(reply), nonce: None }
    }
}

/// One event from a provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The provider's id: at most 255 bytes, without NUL.
    pub id: Option<String>,
    /// The provider's name for this kind of event: at most 255 bytes, without NUL.
    pub event_type: Option<String>,
    /// Equal for copies of one event. `None` when copies cannot be told from distinct events.
    pub dedup_key: Option<String>,
    /// The body; for a SendGrid batch, one element's exact bytes; for a Twilio GET, the query.
    pub payload: Bytes,
}

impl Event {
    /// An event that is deduplicated on its id, and not at all without one.
    pub(crate) fn new(id: Option<&[u8]>, event_type: Option<&[u8]>, payload: Bytes) -> Self {
        let shown = id.map(label);
        // Two ids can share a label, so an id that had to be altered is known by its hash.
        let dedup_key = id.zip(shown.as_ref()).map(|(id, shown)| {
            if id == shown.as_bytes() { shown.clone() } else { format!("id:{}", sha256_hex(id)) }
        });
        Self { id: shown, event_type: event_type.map(label), dedup_key, payload }
    }

    /// Without an id, equal payloads count as copies.
    pub(crate) fn or_dedup_on_payload(mut self) -> Self {
        self.dedup_key.get_or_insert_with(|| format!("sha256:{}", sha256_hex(&self.payload)));
        self
    }
}

/// Makes any id or type storable, since an odd one is no reason to lose a signed event.
fn label(raw: &[u8]) -> String {
    let start = &raw[..raw.len().min(2 * MAX_LABEL)];
    let mut text = String::from_utf8_lossy(start).replace('\0', "\u{fffd}");
    text.truncate(text.floor_char_boundary(MAX_LABEL));
    text
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// An HTTP reply in the form that a provider requires.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// Lower-case names with their values, `content-type` among them.
    pub headers: Vec<(&'static str, String)>,
    /// The body, often empty.
    pub body: Bytes,
}

impl Reply {
    pub(crate) fn ok(content_type: &str, body: impl Into<Bytes>) -> Self {
        let headers = vec![("content-type", content_type.to_owned())];
        Self { status: 200, headers, body: body.into() }
    }

    /// An empty 200: the one success that every provider accepts.
    pub(crate) fn empty() -> Self {
        Self::ok("text/plain", "")
    }

    pub(crate) fn no_content() -> Self {
        Self { status: 204, ..Self::ok("application/json", "") }
    }

    pub(crate) fn json(value: &serde_json::Value) -> Self {
        Self::ok("application/json", value.to_string())
    }

    /// Returns the sender's own text, which a browser must not take for a page.
    pub(crate) fn echo(text: &[u8]) -> Self {
        let mut reply = Self::ok("text/plain", text.to_vec());
        reply.headers.push(("x-content-type-options", "nosniff".to_owned()));
        reply
    }
}
