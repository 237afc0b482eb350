//! The requests that the load is made of.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::hmac;
use bytes::Bytes;
use fastrand::Rng;
use http::{Method, Request};
use http_body_util::Full;
use tokio::time::Instant;

use super::orders;
use crate::client::{Connection, anonymous};

pub const SOURCE_SECRET: &str = "the secret of the benchmark's source";
pub const EVENT_TYPE: &str = "order.paid";
pub const LARGE_BYTES: usize = 9000;
const MARK: &str = r#"{"stamp":""#;
/// Of the number, and of the time in microseconds.
const DIGITS: usize = 12;

static EPOCH: LazyLock<Instant> = LazyLock::new(|| Instant::now() - Duration::from_secs(1));
static SOURCE_KEY: LazyLock<hmac::Key> =
    LazyLock::new(|| hmac::Key::new(hmac::HMAC_SHA256, SOURCE_SECRET.as_bytes()));
static USUAL: LazyLock<Orders> = LazyLock::new(|| Orders::new(1024, 256));
static LARGE: LazyLock<Orders> = LazyLock::new(|| Orders::new(LARGE_BYTES, 256));

/// What follows the stamp in the data, made beforehand so that the load costs little.
pub struct Orders(Vec<String>);

impl Orders {
    /// So many different ones, for data of so many bytes.
    pub fn new(bytes: usize, count: usize) -> Self {
        let (mut random, length) = (Rng::with_seed(1), bytes - MARK.len() - 2 * DIGITS - 2);
        Self((0..count).map(|_| orders::fields(length, &mut random)).collect())
    }

    pub fn data(&self, stamp: Stamp) -> impl fmt::Display {
        let (number, micros) = (stamp.number, (stamp.sent - *EPOCH).as_micros() as u64);
        let order = &self.0[number as usize % self.0.len()];
        fmt::from_fn(move |f| write!(f, r#"{MARK}{number:0DIGITS$}{micros:0DIGITS$}",{order}"#))
    }
}

/// What a message carries to its receiver. It is displayed as the message's 1 KiB of data.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub number: u64,
    pub sent: Instant,
}

impl Stamp {
    pub fn now(number: u64) -> Self {
        Self { number, sent: Instant::now() }
    }

    pub fn find(body: &[u8]) -> Option<Self> {
        let start = body.windows(MARK.len()).position(|it| it == MARK.as_bytes())? + MARK.len();
        let digits = str::from_utf8(body.get(start..start + 2 * DIGITS)?).ok()?;
        let (number, micros) = digits.split_at_checked(DIGITS)?;
        let sent = *EPOCH + Duration::from_micros(micros.parse().ok()?);
        Some(Self { number: number.parse().ok()?, sent })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        USUAL.data(*self).fmt(f)
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// One message to a request.
    Single,
    /// The same, with [`LARGE_BYTES`] of data.
    Large,
    /// One message, with a random `Idempotency-Key`.
    Idempotent,
    /// The same, through Svix's API.
    Svix,
    /// Up to this many to a request, each with a `job_id` of its own.
    Batch(u64),
    /// A signed event with a random id, for the generic source with this id.
    Inbound(u64),
}

impl Shape {
    pub fn messages_in_request(self) -> u64 {
        if let Self::Batch(size) = self { size } else { 1 }
    }

    /// The request for the messages from `first` up to the number `end`.
    pub fn request(
        self,
        connection: &Connection,
        tenant: &str,
        first: Stamp,
        end: u64,
    ) -> Result<Request<Full<Bytes>>> {
        let post = |path: &str| connection.request(Method::POST, path, tenant);
        let single = || format!(r#"{{"event_type":"{EVENT_TYPE}","data":{first}}}"#);
        let random_id = || format!("{:032x}", fastrand::u128(..));
        let (head, body) = match self {
            Self::Single => (post("/messages"), single()),
            Self::Large => {
                let data = LARGE.data(first);
                (post("/messages"), format!(r#"{{"event_type":"{EVENT_TYPE}","data":{data}}}"#))
            }
            Self::Idempotent => {
                (post("/messages").header("idempotency-key", random_id()), single())
            }
            Self::Svix => (
                post(&format!("/api/v1/app/{tenant}/msg")).header("idempotency-key", random_id()),
                format!(r#"{{"eventType":"{EVENT_TYPE}","payload":{first}}}"#),
            ),
            Self::Batch(_) => {
                let message = |number| {
                    let data = Stamp { number, ..first };
                    format!(
                        r#"{{"event_type":"{EVENT_TYPE}","job_id":"job-{number}","data":{data}}}"#
                    )
                };
                let messages: Vec<_> = (first.number..end).map(message).collect();
                (post("/messages/batch"), format!(r#"{{"messages":[{}]}}"#, messages.join(",")))
            }
            Self::Inbound(source) => {
                let id = random_id();
                let body =
                    format!(r#"{{"event_id":"{id}","event_type":"{EVENT_TYPE}","data":{first}}}"#);
                let signature = hex::encode(hmac::sign(&SOURCE_KEY, body.as_bytes()));
                let head = anonymous(Method::POST, &format!("/sources/{source}/receive"));
                (head.header("x-webhook-signature", format!("sha256={signature}")), body)
            }
        };
        Ok(head.body(Full::new(body.into()))?)
    }
}
