//! What came of an attempt, and what a reply means.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{LOCATION, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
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
        let retry_after = may_ask.then(|| retry_after(headers)).flatten();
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

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let wait = if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        text.parse().map_or(Duration::MAX, Duration::from_secs)
    } else {
        // HTTP's three spellings, then the mail dates that many frameworks write instead.
        match httpdate::parse_http_date(text) {
            Ok(date) => date.duration_since(SystemTime::now()).unwrap_or_default(),
            Err(_) => {
                let date = DateTimeParser::new().parse_timestamp(text).ok()?;
                Duration::from_secs((date.as_second() - Timestamp::now().as_second()).max(0) as u64)
            }
        }
    };
    Some(wait.min(LONGEST_RETRY_AFTER))
}
