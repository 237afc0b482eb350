//! A delivery as a worker gets it.

use std::collections::BTreeMap;

use bytes::Bytes;
use hookgate_store::{Lease, Millis, Payload, Tx};

use crate::{
    Result, Time,
    inbound::{StoredHeaders, joined},
    message_ids::message_id,
    send::LiveEndpoint,
    traces::Traces,
};

pub struct Offered {
    pub id: String,
    pub event_type: Option<String>,
    /// A message's `data`, or an event's body as it came.
    pub payload: Bytes,
    /// Whether the payload is known to be JSON.
    pub is_json: bool,
    pub message_id: Option<String>,
    pub source_id: Option<i64>,
    pub source_event_id: Option<i64>,
    /// For an event: those of its sender's headers that go with it.
    pub headers: Option<BTreeMap<String, String>>,
    pub ordering_key: Option<String>,
    /// From 1.
    pub attempt: i64,
    /// When the event happened.
    pub timestamp: Time,
    pub lease_ends_at: Time,
    /// If tracing is on, and the endpoint asks for it.
    pub traceparent: Option<String>,
}

impl Offered {
    /// One whose payload is gone is left out.
    pub(super) fn read_all(
        tx: &Tx,
        endpoint: &LiveEndpoint,
        traces: Option<&Traces>,
        leases: &[Lease],
        until: Millis,
    ) -> Result<Vec<Self>> {
        let ids = &endpoint.ids;
        let payloads = tx.payloads(&Vec::from_iter(leases.iter().map(|lease| lease.job.origin)))?;
        let offer = |Lease { job, .. }: &Lease| {
            let payload = payloads.get(&job.origin)?;
            let (message, event) = match payload {
                Payload::Message(message) => (Some(message), None),
                Payload::Event(event) => (None, Some(event)),
            };
            let id = ids.show(job.delivery);
            let span = traces.map(|traces| traces.poll(endpoint, &id, payload));
            Some(Self {
                id,
                traceparent: span.and_then(|span| span.passed_on(endpoint)),
                event_type: payload.event_type().map(Into::into),
                payload: message.map(|it| &it.content.data).or(event.map(|it| &it.body))?.clone(),
                is_json: message
                    .is_some_and(|it| it.content.extras.as_ref().is_none_or(|it| !it.is_text)),
                message_id: message.map(|it| message_id(ids, it.id)),
                source_id: event.map(|it| it.source),
                source_event_id: event.map(|it| it.id),
                headers: event.map(|it| joined(StoredHeaders::of(it).forwarded)),
                ordering_key: message.and_then(|it| it.content.ordering_key.clone()),
                attempt: job.spent + 1,
                timestamp: Time(
                    message.map(|it| it.timestamp()).or(event.map(|it| it.received_at))?,
                ),
                lease_ends_at: Time(until),
            })
        };
        Ok(leases.iter().filter_map(offer).collect())
    }
}
