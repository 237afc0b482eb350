//! What came of an attempt, and what a reply means.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http::header::{LOCATION, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use super::retry_after;

const LONGEST_LOCATION: usize = 2048;

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// A 2xx.
    Delivered,
    /// A 4xx other than 429: sending the same again will not help.
    Refused,
    /// A 3xx, 429 or 5xx, or a transport failure.
    Retryable,
    /// The egress guard said no, or the name does not exist. Nothing was sent.
    Blocked,
    /// The resolver failed or timed out. Nothing was sent.
    Unresolved,
}

/// The record of one attempt.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// How it ended.
    pub outcome: Outcome,
    /// The reply's status, if one arrived.
    pub http_status: Option<u16>,
    /// Why it was not delivered, such as `HTTP 503`. It never holds the URL's credentials or query.
    pub error: Option<String>,
    /// The start of the reply's body, undecoded.
    pub response: Bytes,
    /// The wait that a 429 or 503 asked for, up to an hour.
    pub retry_after: Option<Duration>,
    /// Where a 3xx pointed, up to 2,048 bytes. It may repeat the URL's query.
    pub location: Option<String>,
    /// Whether the outcome is [`Outcome::Blocked`] only because the name does not exist.
    pub unknown_host: bool,
    /// The receiver's address, once there was a connection to it. A custom
    /// [`Transport`](crate::Transport) does not report one.
    pub address: Option<IpAddr>,
    /// The time that it took.
    pub duration: Duration,
}

impl Attempt {
    pub(super) fn unanswered(outcome: Outcome, error: String, duration: Duration) -> Self {
        Self {
            outcome,
            http_status: None,
            error: Some(error),
            response: Bytes::new(),
            retry_after: None,
            location: None,
            unknown_host: false,
            address: None,
            duration,
        }
    }

    pub(super) fn answered(reply: Reply, duration: Duration) -> Self {
        let status = reply.status.as_u16();
        let outcome = match status {
            200..300 => Outcome::Delivered,
            400..500 if status != 429 => Outcome::Refused,
            _ => Outcome::Retryable,
        };
        Self {
            outcome,
            http_status: Some(status),
            error: (outcome != Outcome::Delivered).then(|| format!("HTTP {status}")),
            response: reply.excerpt.into(),
            retry_after: reply.retry_after,
            location: reply.location,
            unknown_host: false,
            address: None,
            duration,
        }
    }
}

/// How many bytes of a reply's body are kept, and how many are read to save the connection.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReplyLimits {
    pub kept: usize,
    pub read: usize,
}

/// How far the request and its reply have got.
#[derive(Default)]
pub(crate) struct Exchange {
    /// Whether some of the request is still to be written, to a receiver that has not hung up.
    pub writing: bool,
    pub address: Option<IpAddr>,
    pub reply: Option<Reply>,
}

impl Exchange {
    pub(crate) fn is_accepted(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply.status.is_success())
    }
}

/// As much of a reply as has arrived.
pub(crate) struct Reply {
    status: StatusCode,
    retry_after: Option<Duration>,
    location: Option<String>,
    excerpt: Vec<u8>,
}

impl Reply {
    pub(crate) fn new(status: StatusCode, headers: &HeaderMap) -> Self {
        let may_ask = matches!(status.as_u16(), 429 | 503);
        let retry_after = may_ask.then(|| retry_after::parse(headers.get(RETRY_AFTER)?)).flatten();
        let location = status.is_redirection().then(|| location(headers)).flatten();
        Self { status, retry_after, location, excerpt: Vec::new() }
    }

    /// Copies, so that a stored excerpt does not keep a connection's whole buffer alive.
    pub(crate) fn keep(&mut self, chunk: &[u8], limits: ReplyLimits) {
        let room = limits.kept - self.excerpt.len();
        self.excerpt.extend_from_slice(&chunk[..chunk.len().min(room)]);
    }
}

fn location(headers: &HeaderMap) -> Option<String> {
    let text = String::from_utf8_lossy(headers.get(LOCATION)?.as_bytes());
    Some(text[..text.floor_char_boundary(LONGEST_LOCATION)].to_owned())
}
