//! Reading request bodies within limits of size, time and [shared memory](super::memory).

use std::io;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::FutureExt;
use hookgate_gateway::{Error, ErrorKind, Result};
use http_body_util::BodyExt;

use super::App;
pub use super::memory::{Account, Charge};

const SIGN_IN_BYTES: usize = 16 << 10;

pub async fn read(app: &App, mut body: Body, account: Account) -> Result<(Bytes, Charge)> {
    let limits = &app.0.limits;
    let limit = match account {
        Account::Keyed => limits.max_publish_size,
        Account::SignIn => SIGN_IN_BYTES,
        Account::Source(_) | Account::Unverified => limits.max_inbound_size,
    };
    let too_large = || {
        Error::new(
            ErrorKind::TooLarge,
            "too_large",
            format!("The body is over the limit of {limit} bytes."),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut charge) = (Vec::new(), Charge::new(app, account));
    let reading = async {
        while !body.is_end_stream() {
            // Most bodies come with their headers, and need no place among the unfinished ones.
            let frame = match body.frame().now_or_never() {
                Some(frame) => frame,
                None => charge.wait_for(body.frame()).await?,
            };
            let Some(frame) = frame.transpose().map_err(cut_short)? else { break };
            let Some(data) = frame.data_ref() else { continue };
            if bytes.len() + data.len() > limit {
                return Err(too_large());
            }
            if body.is_end_stream() {
                charge.finish();
            }
            charge.raise_to(bytes.len() + data.len()).await?;
            bytes.extend_from_slice(data);
        }
        charge.finish();
        Ok(())
    };
    let too_slow = |_| {
        Error::new(
            ErrorKind::TooSlow,
            "too_slow",
            format!("The body took longer than the limit of {:?}.", limits.body_timeout),
        )
    };
    tokio::time::timeout(limits.body_timeout, reading).await.map_err(too_slow)??;
    Ok((bytes.into(), charge))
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
