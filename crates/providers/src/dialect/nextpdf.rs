//! NextPDF, or another Hookgate.
//!
//! The id and type headers are not signed, so an envelope's own fields come first. A forwarded
//! event has someone else's body, in which a `delivery_id` may mean anything; only the headers
//! describe it.

use jiff::Timestamp;

use crate::{Event, Rejection, Reply, Request, Verdict, clock::Clock, json, scheme::Authentic};

pub(crate) const DELIVERY_ID: &str = "X-NextPDF-Delivery-Id";

/// Hookgate signs afresh within this time when it forwards.
const FORWARDED_TOLERANCE_SECONDS: u32 = 300;

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let event = envelope(&authentic.request);
    Ok(event.map_or_else(|| authentic.plain(), |event| Verdict::one(event, Reply::empty())))
}

/// The default window is wide because the signed id stops a replay. Without one it stays narrow.
pub(crate) fn check_time_of_forwarded(
    clock: &Clock,
    signed_at: &[u8],
    request: &Request<'_>,
    now: Timestamp,
) -> Result<(), Rejection> {
    let narrow = Clock { tolerance_seconds: FORWARDED_TOLERANCE_SECONDS, ..clock.clone() };
    let Err(mut rejection) = narrow.check(signed_at, now) else { return Ok(()) };
    let [id] = json::texts(request.body, ["delivery_id"]);
    let signs_header = id.is_some_and(|id| Some(&*id) == request.header(DELIVERY_ID));
    if signs_header || envelope(request).is_some() {
        return Ok(());
    }
    rejection.reason += "; that is the default for a body without a signed delivery_id";
    Err(rejection)
}

fn envelope(request: &Request<'_>) -> Option<Event> {
    let [id, event_type, job, tenant] =
        json::pick(request.body, ["delivery_id", "event_type", "job_id", "tenant_id"]);
    let (id, event_type) = (json::text(id?)?, event_type.and_then(json::text));
    let is_envelope = (job.is_some() && tenant.is_some()) || request.header(DELIVERY_ID).is_none();
    is_envelope.then(|| Event::new(Some(&id), event_type.as_deref(), request.body.clone()))
}
