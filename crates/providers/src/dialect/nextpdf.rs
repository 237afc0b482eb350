//! NextPDF, or another Hookgate.
//!
//! The id and type headers are not signed, so an envelope's own fields come first. A forwarded
//! event has someone else's body, in which a `delivery_id` may mean anything; only the headers
//! describe it.

use crate::{Event, Rejection, Reply, Verdict, json, scheme::Authentic};

pub(crate) const DELIVERY_ID: &str = "X-NextPDF-Delivery-Id";

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let request = &authentic.request;
    let [id, event_type, job, tenant] =
        json::pick(request.body, ["delivery_id", "event_type", "job_id", "tenant_id"]);
    let (id, event_type) = (id.and_then(json::text), event_type.and_then(json::text));
    let is_envelope = job.is_some() && tenant.is_some();
    if id.is_none() || !(is_envelope || request.header(DELIVERY_ID).is_none()) {
        return Ok(authentic.plain());
    }
    let event = Event::new(id.as_deref(), event_type.as_deref(), request.body.clone());
    Ok(Verdict::one(event, Reply::empty()))
}
