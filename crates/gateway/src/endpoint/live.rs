//! An endpoint made ready to send: URL parsed, keys derived, headers built.

use std::{borrow::Cow, sync::Arc, time::Duration};

use bytes::Bytes;
use hookgate_store::{EndpointRecord, Id, IdKey, Millis, Payload, TenantRecord};
use hookgate_webhook::{
    Attempt, Destination, EgressPolicy, Envelope, Format, Outgoing, SigningKey, custom_header,
};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::{Redactor, Sealed, Settings};
use crate::{
    Config, Error, Gateway, MasterKey, Result, Time,
    inbound::{StoredHeaders, raw_query},
    outbound::message_id,
};

/// Past this distance from the event's time, a signature takes the attempt's instead: receivers
/// refuse one that is 300 s off.
const SIGNATURE_FRESH_FOR: Millis = 240_000;

pub(crate) struct LiveEndpoint {
    pub row: i64,
    pub tenant_id: Arc<str>,
    pub endpoint_id: String,
    pub tenant_version: i64,
    pub active: bool,
    pub settings: Settings,
    pub ids: IdKey,
    destination: Destination,
    egress: EgressPolicy,
    headers: HeaderMap,
    /// The names of `headers`, as they were typed.
    header_spellings: Vec<String>,
    redactor: Redactor,
    /// Oldest first, beside when each ends.
    keys: Vec<SigningKey>,
    key_ends: Vec<Millis>,
}

impl LiveEndpoint {
    pub fn new(
        config: &Config,
        master_key: &MasterKey,
        ids: &IdKey,
        tenant: &TenantRecord,
        record: &EndpointRecord,
    ) -> Result<Self> {
        let (settings, sealed) = (Settings::of(record)?, Sealed::of(record, master_key)?);
        let secrets = || sealed.secrets.0.iter().rev();
        let keys = secrets()
            .map(|secret| SigningKey::new(settings.format, &secret.text).map_err(Error::internal));
        // A header that a new --header-prefix has since reserved is left out.
        let headers = sealed
            .headers
            .iter()
            .filter_map(|(name, value)| custom_header(name, value, &config.header_prefix).ok());
        let destination = Destination::parse(&sealed.url).map_err(Error::internal)?;
        Ok(Self {
            row: record.row,
            tenant_id: record.tenant_id.as_str().into(),
            endpoint_id: record.endpoint_id.clone(),
            tenant_version: tenant.version,
            active: record.active,
            destination: destination.with_credentials(sealed.credentials.as_deref()),
            egress: config.egress(&tenant.tenant_id, &tenant.egress_allow),
            headers: headers.collect(),
            header_spellings: sealed.headers.keys().cloned().collect(),
            redactor: Redactor::of(&sealed),
            keys: keys.collect::<Result<_>>()?,
            key_ends: secrets().map(|secret| secret.expires_at.unwrap_or(Millis::MAX)).collect(),
            ids: ids.clone(),
            settings,
        })
    }

    pub async fn send(
        &self,
        gateway: &Gateway,
        delivery: Id,
        payload: &Payload,
        now: Millis,
    ) -> Attempt {
        let (format, delivery_id) = (self.settings.format, self.ids.show(delivery));
        let event_time = event_time(payload);
        let keeps_event_time =
            format == Format::NextPdf && (now - event_time).abs() <= SIGNATURE_FRESH_FOR;
        let signed_at = if keeps_event_time { event_time } else { now }.div_euclid(1000);
        let (keys, headers) = (self.live_keys(now), self.headers_for(payload));
        let (event_type, body) = (
            payload.event_type().unwrap_or_default(),
            body(&self.ids, format, &delivery_id, payload),
        );
        let query = self.forwarded_query(gateway, payload);
        let with_query = query.as_deref().and_then(|query| self.destination.with_query(query));
        let outgoing = Outgoing::new(
            with_query.as_ref().unwrap_or(&self.destination),
            format,
            &keys,
            &delivery_id,
            event_type,
            signed_at,
            body,
        )
        .headers(&headers)
        .header_spellings(&self.header_spellings)
        .tenant(&self.tenant_id)
        .prefix(&gateway.config.header_prefix)
        .timeout(Duration::from_secs_f64(self.settings.timeout_seconds));
        let mut attempt = gateway.sender.attempt(&self.egress, outgoing).await;
        if !attempt.response.is_empty() {
            let mut redactor = Cow::Borrowed(&self.redactor);
            query.iter().for_each(|query| redactor.to_mut().add_query(query));
            attempt.response = redactor.apply(attempt.response);
        }
        attempt
    }

    fn forwarded_query(&self, gateway: &Gateway, payload: &Payload) -> Option<String> {
        let Payload::Event(event) = payload else { return None };
        let read = self.settings.forward_query.then(|| raw_query(event, &gateway.data_key))?;
        read.inspect_err(|error| gateway.complain("cannot read an event's query", error)).ok()?
    }

    fn live_keys(&self, now: Millis) -> Cow<'_, [SigningKey]> {
        let ended = self.key_ends.iter().take_while(|end| **end <= now).count();
        if self.key_ends[ended..].iter().all(|end| now < *end) {
            return Cow::Borrowed(&self.keys[ended..]);
        }
        self.keys
            .iter()
            .zip(&self.key_ends)
            .filter(|(_, end)| now < **end)
            .map(|(key, _)| key.clone())
            .collect()
    }

    fn headers_for(&self, payload: &Payload) -> Cow<'_, HeaderMap> {
        let Payload::Event(event) = payload else { return Cow::Borrowed(&self.headers) };
        let parse = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        let mut headers: HeaderMap =
            StoredHeaders::of(event).forwarded.into_iter().filter_map(parse).collect();
        headers.extend(self.headers.clone());
        Cow::Owned(headers)
    }
}

/// The same bytes on every attempt: a message in its envelope, or an event as it came.
pub(crate) fn body(ids: &IdKey, format: Format, delivery_id: &str, payload: &Payload) -> Bytes {
    let message = match payload {
        Payload::Message(message) => message,
        Payload::Event(event) => return event.body.clone(),
    };
    let job_id = message
        .content
        .job_id
        .as_deref()
        .map_or_else(|| message_id(ids, message.id).into(), Cow::Borrowed);
    format.body(&Envelope {
        delivery_id,
        job_id: &job_id,
        event_type: &message.content.event_type,
        data: &message.content.data,
        timestamp: Time(event_time(payload)).timestamp(),
        tenant_id: &message.tenant_id,
    })
}

fn event_time(payload: &Payload) -> Millis {
    match payload {
        Payload::Message(message) => message.timestamp(),
        Payload::Event(event) => event.created_at,
    }
}
