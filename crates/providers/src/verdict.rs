//! What an authentic request amounts to.

use std::borrow::Cow;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;

/// The most bytes in an event's id or type.
pub const MAX_LABEL_BYTES: usize = 255;

/// What to do with a request that passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The provider is checking the URL: send the reply and store nothing.
    Handshake(Reply),
    /// Store the events, then reply.
    Events {
        /// One event, except that a batch has any number, even none.
        events: Vec<Event>,
        /// The success reply that the provider requires, for duplicates too. `None` for `generic`.
        reply: Option<Reply>,
        /// Present where the signature does not cover the event itself.
        nonce: Option<Nonce>,
        /// A request that was stored under one of these is a copy.
        former_keys: Vec<FormerKey>,
    },
}

impl Verdict {
    pub(crate) fn one(event: Event, reply: Reply) -> Self {
        Self::many(vec![event], Some(reply))
    }

    pub(crate) fn many(events: Vec<Event>, reply: Option<Reply>) -> Self {
        Self::Events { events, reply, nonce: None, former_keys: Vec::new() }
    }

    pub(crate) fn formerly(mut self, key: Option<FormerKey>) -> Self {
        if let Self::Events { former_keys, .. } = &mut self {
            former_keys.extend(key);
        }
        self
    }
}

/// A signed one-time token. The caller must refuse one that returns with other content, to
/// whichever source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nonce {
    /// The token itself, which is the only name that version 0.1 remembered.
    pub token: String,
    /// What to remember it by. Each depends on the signing key, so that a sender with another key
    /// cannot use the token up.
    pub names: Vec<String>,
    /// Stands for all that the token vouches for.
    pub content: String,
}

/// The deduplication key that version 0.1 gave a whole request, where it differs from today's.
/// Such a key may also fit other events, which their type or a header tells apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormerKey {
    /// Like [`Event::dedup_key`].
    pub key: String,
    /// A header, by its lower-case name, that the stored request must have had as well.
    pub header: Option<(&'static str, String)>,
}

impl From<String> for FormerKey {
    fn from(key: String) -> Self {
        Self { key, header: None }
    }
}

/// One event from a provider.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// The provider's id: at most 255 bytes, without NUL.
    pub id: Option<String>,
    /// The provider's name for this kind of event: at most 255 bytes, without NUL.
    pub event_type: Option<String>,
    /// Equal for copies of one event. `None` when copies cannot be told from distinct events.
    pub dedup_key: Option<String>,
    /// A second key by which a copy is known. It is not signed, so it is to be remembered only
    /// for an event that is new.
    pub unsigned_key: Option<String>,
    /// The body; for a batch, one element's exact bytes; for a Twilio GET, the query.
    pub payload: Bytes,
    /// What the payload holds, if it is compressed.
    pub decoded: Option<Bytes>,
    /// Whether the payload is an element of a batch, and so JSON whatever the request was.
    pub is_element: bool,
}

impl Event {
    /// An event that is deduplicated on its id, and not at all without one.
    pub(crate) fn new(id: Option<&[u8]>, event_type: Option<&[u8]>, payload: Bytes) -> Self {
        let (dedup_key, event_type) = (id.map(id_key), event_type.map(label));
        Self { id: id.map(label), event_type, dedup_key, payload, ..Self::default() }
    }

    /// Gives it an id of several parts. They are shown with colons between them, but a part may
    /// hold a colon too, so the key is made from their hashes.
    pub(crate) fn with_joint_id(self, parts: &[Cow<'_, [u8]>]) -> Self {
        let hashes: String = parts.iter().map(|part| sha256_hex(part)).collect();
        Self {
            id: Some(label(&parts.join(&b':'))),
            dedup_key: Some(format!("ids:{hashes}")),
            ..self
        }
    }

    /// Without an id, equal payloads count as copies.
    pub(crate) fn or_dedup_on_payload(mut self) -> Self {
        self.dedup_key.get_or_insert_with(|| content_key(&self.payload));
        self
    }

    /// Whether the payload is this very body, rather than something taken from it.
    pub(crate) fn is_whole(&self, body: &[u8]) -> bool {
        std::ptr::eq(&*self.payload, body)
    }
}

/// Two ids can share a label, so an id that had to be altered is known by its hash.
pub(crate) fn id_key(id: &[u8]) -> String {
    let shown = label(id);
    if id == shown.as_bytes() { shown } else { format!("id:{}", sha256_hex(id)) }
}

pub(crate) fn content_key(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256_hex(bytes))
}

/// Makes any id or type storable, since an odd one is no reason to lose a signed event.
fn label(raw: &[u8]) -> String {
    let start = &raw[..raw.len().min(2 * MAX_LABEL_BYTES)];
    let mut text = String::from_utf8_lossy(start).replace('\0', "\u{fffd}");
    text.truncate(text.floor_char_boundary(MAX_LABEL_BYTES));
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
