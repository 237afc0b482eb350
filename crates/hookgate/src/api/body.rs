//! Reading request bodies within limits of size, time and memory.
//!
//! A caller with a key waits for room in its tenant's share of a [budget](super::budget). Anyone can
//! call without a key, so those bodies are [charged as they arrive](super::memory).

use std::io;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::FutureExt;
use hookgate_gateway::{Error, ErrorKind, Result};
use http_body_util::BodyExt;

pub use super::memory::{Account, Charge};
use super::{App, budget::Reservation, peer::Peer};

const SIGN_IN_BYTES: usize = 16 << 10;
/// This is no more than a connection's own buffers, so a caller with a key needs no room for it.
const SMALL_BYTES: usize = 16 << 10;

/// The bytes may be a part of the connection's buffer, so they should be parsed and dropped.
pub async fn read_keyed(
    app: &App,
    mut body: Body,
    limit: usize,
    peer: &Peer,
) -> Result<(Bytes, Option<Reservation>)> {
    let announced = announced_length(&body, limit)?;
    // Most bodies come whole with their headers, and need no timer, reservation or copy.
    let first = next_data(&mut body).now_or_never().transpose()?.flatten().unwrap_or_default();
    if body.is_end_stream() && first.len() <= SMALL_BYTES.min(limit) {
        return Ok((first, None));
    }
    let reserve = |bytes| app.0.bodies.claim(peer.owner(), bytes).reserve();
    let mut memory = match announced {
        Some(length) if length > SMALL_BYTES => Some(reserve(length).await?),
        _ => None,
    };
    let mut bytes = Vec::with_capacity(announced.unwrap_or_default());
    let reading = async {
        let mut next = Some(first);
        while let Some(data) = next {
            let length = within(limit, bytes.len() + data.len())?;
            if length > SMALL_BYTES && memory.is_none() {
                memory = Some(reserve(limit).await?);
            }
            bytes.extend_from_slice(&data);
            drop(data);
            next = next_data(&mut body).await?;
        }
        Ok(())
    };
    in_time(app, reading).await?;
    memory.iter_mut().for_each(|memory| memory.lower_to(bytes.len()));
    Ok((bytes.into(), memory))
}

/// For callers without a key. The bytes are always a copy: an event keeps them, and would otherwise
/// keep the connection's whole buffer.
pub async fn read(app: &App, mut body: Body, account: Account) -> Result<(Bytes, Charge)> {
    let limit = match account {
        Account::SignIn => SIGN_IN_BYTES,
        Account::Source(_) | Account::Unverified => app.0.limits.max_inbound_size,
    };
    announced_length(&body, limit)?;
    let (mut bytes, mut charge) = (Vec::new(), Charge::new(&app.0.memory, account));
    let reading = async {
        while !body.is_end_stream() {
            // Most bodies come with their headers, and need no place among the unfinished ones.
            let data = match next_data(&mut body).now_or_never() {
                Some(data) => data,
                None => charge.wait_for(next_data(&mut body)).await?,
            };
            let Some(data) = data? else { break };
            let length = within(limit, bytes.len() + data.len())?;
            if body.is_end_stream() {
                charge.finish();
            }
            charge.raise_to(length).await?;
            bytes.extend_from_slice(&data);
        }
        charge.finish();
        Ok(())
    };
    in_time(app, reading).await?;
    Ok((bytes.into(), charge))
}

fn announced_length(body: &Body, limit: usize) -> Result<Option<usize>> {
    let length = body.size_hint().exact();
    length.map(|length| within(limit, length.try_into().unwrap_or(usize::MAX))).transpose()
}

fn within(limit: usize, length: usize) -> Result<usize> {
    if length > limit {
        let detail = format!("The body is over the limit of {limit} bytes.");
        return Err(Error::new(ErrorKind::TooLarge, "too_large", detail));
    }
    Ok(length)
}

/// `None` at the end. Trailers count as no bytes.
async fn next_data(body: &mut Body) -> Result<Option<Bytes>> {
    let frame = body.frame().await.transpose().map_err(cut_short)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

async fn in_time(app: &App, reading: impl Future<Output = Result<()>>) -> Result<()> {
    let limit = app.0.limits.body_timeout;
    tokio::time::timeout(limit, reading).await.unwrap_or_else(|_| {
        let detail = format!("The body took longer than the limit of {limit:?}.");
        Err(Error::new(ErrorKind::TooSlow, "too_slow", detail))
    })
}

/// A socket times out when the server is stopping or needs its place. That is not the caller's
/// mistake, so it must get a reply that it will retry.
fn cut_short(error: axum::Error) -> Error {
    let error = anyhow::Error::new(error);
    match error.root_cause().downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::TimedOut) => {
            Error::overloaded("The server could not wait for the rest of the body. Try again.")
        }
        _ => Error::invalid("body", "ended before it was complete"),
    }
}
