//! Linear does not sign its delivery id. The body holds its time in milliseconds, so an equal body
//! is a copy under any id. A retry may bring a new time, so an equal id is a copy too.

use crate::{
    Rejection, Reply, Verdict,
    location::{Location, body},
    scheme::Authentic,
    verdict::content_key,
};

pub(crate) const TIMESTAMP: Location = body("webhookTimestamp");

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let mut event = authentic.event();
    if event.id.is_some() && TIMESTAMP.read(&authentic.request).is_some() {
        event.unsigned_key = event.dedup_key.replace(content_key(&event.payload));
    }
    Ok(Verdict::one(event, Reply::empty()))
}
