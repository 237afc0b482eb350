//! The memory that replies hold until their callers have read them.
//!
//! A reply's size is known only once its data is in memory. So room for the largest possible reply
//! is reserved before the store is read, and is then lowered to the real size. A request that has
//! to wait holds no data.

use axum::{
    body::{Body, HttpBody},
    extract::FromRequestParts,
    http::request::Parts,
    response::Response,
};
use bytes::Bytes;
use futures_util::stream;
use http_body_util::BodyExt;

use super::{
    App,
    budget::{Claim, Reservation},
    peer::Peer,
    problem::Problem,
};

/// A page ends with the item that takes it past this size.
const PAGE_BYTES: usize = 4 << 20;
/// This is no more than a connection's own buffers, so it is not counted.
const SMALL_BYTES: u64 = 16 << 10;

/// Reserves room for a reply that can hold payloads. Every GET for a tenant has it already, and
/// another handler names it after its caller.
pub struct LargeReply;

impl FromRequestParts<App> for LargeReply {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Self::reserve(app, Peer::of(&parts.extensions)).await
    }
}

impl LargeReply {
    pub async fn reserve(app: &App, peer: &Peer) -> Result<Self, Problem> {
        let limits = &app.0.limits;
        let largest = PAGE_BYTES + limits.max_publish_size.max(limits.max_inbound_size);
        peer.keep_for_reply(app.0.replies.claim(peer.owner(), largest).reserve().await?);
        Ok(Self)
    }
}

/// Makes the reply keep the memory until it has been written. A reply that is made in parts
/// reserves again for each part, so that a long export takes turns with the tenant's other requests.
pub fn hold(reply: Response, memory: Reservation) -> Response {
    if reply.body().size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BYTES) {
        return reply;
    }
    let claim = memory.claim.clone();
    reply.map(|body| Body::from_stream(stream::try_unfold((body, claim, Some(memory)), next_part)))
}

/// What is left of a reply. The reservation is there only before the first part.
type Rest = (Body, Claim, Option<Reservation>);

async fn next_part((mut body, claim, first): Rest) -> Result<Option<(Bytes, Rest)>, axum::Error> {
    if body.is_end_stream() {
        return Ok(None);
    }
    let mut memory = match first {
        Some(memory) => memory,
        None => claim.clone().wait().await,
    };
    let Some(frame) = body.frame().await.transpose()? else { return Ok(None) };
    let data = frame.into_data().unwrap_or_default();
    memory.lower_to(data.len());
    let part = Bytes::from_owner(Part { data, _memory: memory });
    Ok(Some((part, (body, claim, None))))
}

struct Part {
    data: Bytes,
    _memory: Reservation,
}

impl AsRef<[u8]> for Part {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
