//! This module makes one attempt: it turns a stored payload into a request, and the reply into a
//! record. When to make an attempt, and what follows from it, is the dispatcher's business.
//!
//! [`Sending::attempt`] takes the steps in order:
//!
//! 1. [`render`] makes the body, and the headers that describe it.
//! 2. The endpoint's [transformation](crate::transform), if it has one, changes them.
//! 3. [`authenticate`] adds the endpoint's URL, credentials and own headers, and [`tokens`] its OAuth2 token.
//! 4. [`sign`] chooses the keys and the time of the signature.
//! 5. The library's `Sender` passes the request through the egress guard, signs it and posts it.
//! 6. [`record`] turns the reply into what is stored, without the secrets that it may repeat.
//!
//! Without a transformation, a request depends only on the payload, the endpoint's settings and the
//! time. So it is not stored: [`history`] takes those steps again to show what an attempt sent.

mod authenticate;
mod endpoint;
mod history;
mod record;
mod render;
mod request;
mod sending;
mod sign;
mod svix_events;
mod test_sends;
mod tokens;

pub(crate) use endpoint::LiveEndpoint;
pub use history::{Attempt, AttemptRequest, Trigger};
pub(crate) use history::{History, next_headers, sha256_in_hex};
pub(crate) use record::{Finished, PAYLOAD_LOST};
pub(crate) use render::{as_json, as_json_string, body, payload_headers};
pub(crate) use sending::Sending;
pub use svix_events::SVIX_EVENT_NAMES;
pub use test_sends::{TestInput, TestSends};
