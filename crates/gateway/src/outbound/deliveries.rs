//! Reading, resending and cancelling deliveries.

use std::collections::{BTreeMap, HashMap};

use hookgate_store::{
    self as store, AttemptRecord, DeliveryFilter, EndpointRecord, Id, IdKey, Payload, Status, Tx,
    now,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    explain::{Explanation, explain},
    message_id, parse_message_id,
};
use crate::{
    Caller, Error, Gateway, List, PageQuery, Result, Time,
    endpoint::{Redactor, Sealed, Settings, body, masked_url, must_be_active},
    inbound::StoredHeaders,
    input::{trimmed, words},
    news::News,
};

/// Probes can run to thousands.
const ATTEMPTS_SHOWN: usize = 1000;

words! {
    pub enum DeliveryStatus { Pending = "pending", Succeeded = "succeeded", Dead = "dead", Cancelled = "cancelled" }
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryQuery {
    #[param(inline)]
    status: Option<DeliveryStatus>,
    endpoint_id: Option<String>,
    message_id: Option<String>,
    /// The `id` of a forwarded event.
    source_event_id: Option<i64>,
    event_type: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Delivery {
    id: String,
    tenant_id: String,
    endpoint_id: String,
    message_id: Option<String>,
    /// The `id` of the event that it forwards.
    pub(crate) source_event_id: Option<i64>,
    event_type: Option<String>,
    status: DeliveryStatus,
    /// The earliest that it can go.
    next_attempt_at: Option<Time>,
    /// It waits for an earlier delivery with the same ordering key.
    held: bool,
    attempt_count: i64,
    last_attempt_at: Option<Time>,
    last_http_status: Option<i64>,
    last_error: Option<String>,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryDetail {
    #[serde(flatten)]
    delivery: Delivery,
    /// Oldest first; the last 1,000 at most.
    attempts: Vec<Attempt>,
    request: DeliveryRequest,
    explanation: Explanation,
}

/// What an attempt would send now, without its signature and its secret values.
#[derive(Serialize, ToSchema)]
pub struct DeliveryRequest {
    url: String,
    /// By lower-case names.
    headers: BTreeMap<String, String>,
    body: String,
}

#[derive(Serialize, ToSchema)]
pub struct Attempt {
    at: Time,
    duration_ms: i64,
    http_status: Option<i64>,
    error: Option<String>,
    /// The start of the reply's body, with the endpoint's write-only values hidden.
    response: String,
    /// Where a redirect pointed. It is never followed.
    location: Option<String>,
    /// It tried whether the receiver is back, or has room again. If it can be retried, it spends none of the delivery's attempts.
    probe: bool,
}

impl Attempt {
    pub(crate) fn new(record: AttemptRecord, location: Option<String>) -> Self {
        let AttemptRecord { started_at, duration_ms, http_status, error, probe, .. } = record;
        let response = String::from_utf8_lossy(&record.response).into();
        Self { at: Time(started_at), duration_ms, http_status, error, response, location, probe }
    }
}

impl From<DeliveryStatus> for Status {
    fn from(status: DeliveryStatus) -> Self {
        match status {
            DeliveryStatus::Pending => Self::Pending,
            DeliveryStatus::Succeeded => Self::Succeeded,
            DeliveryStatus::Dead => Self::Dead,
            DeliveryStatus::Cancelled => Self::Cancelled,
        }
    }
}

impl From<Status> for DeliveryStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Pending => Self::Pending,
            Status::Succeeded => Self::Succeeded,
            Status::Dead => Self::Dead,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

impl Gateway {
    pub async fn list_deliveries(
        &self,
        caller: Caller,
        query: DeliveryQuery,
        page: PageQuery,
    ) -> Result<List<Delivery>> {
        let no_message = Id { row: 0, salt: 0 };
        let filter = DeliveryFilter {
            tenant_id: caller.reach()?,
            status: query.status.map(Into::into),
            endpoint_id: trimmed(query.endpoint_id),
            message: query
                .message_id
                .map(|id| parse_message_id(&self.ids, &id).unwrap_or(no_message)),
            event: query.source_event_id,
            event_type: trimmed(query.event_type),
            without_forwarding: caller.is_portal(),
        };
        self.browse(move |gateway, tx| {
            let found = tx.list_deliveries(&filter, page.deciphered(&gateway.ids)?)?;
            Ok(List::enciphered(
                &gateway.ids,
                show_deliveries(tx, &gateway.ids, found.items)?,
                found.next,
            ))
        })
        .await
    }

    pub async fn delivery(&self, caller: Caller, id: String) -> Result<DeliveryDetail> {
        self.browse(move |gateway, tx| {
            let (delivery, endpoint) = find(tx, &gateway.ids, &caller, &id)?;
            let attempts = tx.attempts(delivery.id.row, ATTEMPTS_SHOWN)?;
            let payload = tx.payloads(&[delivery.origin])?.remove(&delivery.origin);
            let payload = payload.ok_or_else(|| Error::not_found("delivery"))?;
            let settings = Settings::of(&endpoint)?;
            Ok(DeliveryDetail {
                explanation: explain(
                    &delivery,
                    attempts.last(),
                    &endpoint,
                    &settings,
                    &gateway.config.limits,
                    now(),
                ),
                attempts: gateway.show_attempts(&caller, &endpoint, attempts)?,
                request: gateway.show_request(
                    &caller,
                    delivery.id,
                    &payload,
                    endpoint,
                    settings,
                )?,
                delivery: show_one(tx, &gateway.ids, delivery.id)?,
            })
        })
        .await
    }

    /// Sends a finished delivery again, with the same id and a fresh set of attempts.
    pub async fn resend(&self, caller: Caller, id: String) -> Result<Delivery> {
        self.change(move |gateway, tx, news| {
            let (delivery, endpoint) = find(tx, &gateway.ids, &caller, &id)?;
            requeue_one(tx, &endpoint, delivery.id, news)?;
            show_one(tx, &gateway.ids, delivery.id)
        })
        .await
    }

    /// An attempt that is already in flight may still arrive.
    pub async fn cancel(&self, caller: Caller, id: String) -> Result<Delivery> {
        self.change(move |gateway, tx, news| {
            let (delivery, _) = find(tx, &gateway.ids, &caller, &id)?;
            if delivery.status != Status::Cancelled
                && tx.cancel(delivery.endpoint, &[delivery.id.row])? == 0
            {
                return Err(Error::conflict("not_pending", "The delivery has already finished."));
            }
            news.push(News::LaneChanged(delivery.endpoint));
            show_one(tx, &gateway.ids, delivery.id)
        })
        .await
    }

    fn show_attempts(
        &self,
        caller: &Caller,
        endpoint: &EndpointRecord,
        attempts: Vec<AttemptRecord>,
    ) -> Result<Vec<Attempt>> {
        // Replies are redacted before they are stored, but an earlier release stored them as they came.
        let redactor = Redactor::of(&Sealed::of(endpoint, &self.master_key)?);
        let show = |record: AttemptRecord| {
            let open = |sealed| self.data_key.open::<String>(&endpoint.tenant_id, sealed);
            let location = record.location.as_deref().map(open).transpose()?;
            let location =
                location.map(|url| if caller.sees_urls() { url } else { masked_url(&url) });
            let response = redactor.apply(record.response);
            Ok(Attempt::new(AttemptRecord { response, ..record }, location))
        };
        attempts.into_iter().map(show).collect()
    }

    fn show_request(
        &self,
        caller: &Caller,
        id: Id,
        payload: &Payload,
        endpoint: EndpointRecord,
        settings: Settings,
    ) -> Result<DeliveryRequest> {
        let (id, prefix) = (self.ids.show(id), &self.config.header_prefix);
        let mut headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        if let Payload::Event(event) = payload {
            headers.extend(StoredHeaders::of(event).forwarded);
        }
        if settings.format == hookgate_webhook::Format::NextPdf {
            headers.push((format!("{prefix}-delivery-id"), id.clone()));
            headers
                .push((format!("{prefix}-event"), payload.event_type().unwrap_or_default().into()));
        } else {
            headers.push(("webhook-id".into(), id.clone()));
        }
        let sealed = crate::endpoint::Sealed::of(&endpoint, &self.master_key)?;
        headers.extend(sealed.shown_headers());
        // In one case, so that a later header replaces an earlier one as it does on the wire.
        let headers =
            headers.into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect();
        let body = String::from_utf8_lossy(&body(&self.ids, settings.format, &id, payload)).into();
        Ok(DeliveryRequest { url: sealed.shown_url(caller.sees_urls()), headers, body })
    }
}

fn find(
    tx: &Tx,
    ids: &IdKey,
    caller: &Caller,
    id: &str,
) -> Result<(store::Delivery, EndpointRecord)> {
    let delivery = ids.read(id.trim()).map(|id| tx.delivery(id)).transpose()?.flatten();
    pick(tx, caller, "delivery", delivery)
}

/// The delivery and its endpoint, if the caller may see them.
pub(super) fn pick(
    tx: &Tx,
    caller: &Caller,
    what: &str,
    delivery: Option<store::Delivery>,
) -> Result<(store::Delivery, EndpointRecord)> {
    let endpoint = delivery.as_ref().map(|found| endpoint_at(tx, found.endpoint)).transpose()?;
    caller.pick(what, delivery.zip(endpoint), |(delivery, endpoint)| {
        (&delivery.tenant_id, endpoint.source.is_some())
    })
}

pub(super) fn endpoint_at(tx: &Tx, row: i64) -> Result<EndpointRecord> {
    tx.endpoints(&[row])?.pop().ok_or_else(|| Error::not_found("endpoint"))
}

/// Returns how many of them were finished, and are now pending.
pub(super) fn requeue(
    tx: &Tx,
    endpoint: &EndpointRecord,
    deliveries: &[i64],
    news: &mut Vec<News>,
) -> Result<usize> {
    news.push(News::Queued(vec![endpoint.row]));
    Ok(tx.requeue(endpoint.row, Settings::of(endpoint)?.ordered, deliveries, now())?.len())
}

pub(super) fn requeue_one(
    tx: &Tx,
    endpoint: &EndpointRecord,
    delivery: Id,
    news: &mut Vec<News>,
) -> Result<()> {
    must_be_active(endpoint)?;
    match requeue(tx, endpoint, &[delivery.row], news)? {
        0 => Err(Error::conflict(
            "still_pending",
            "The delivery is pending, and will be sent by itself.",
        )),
        _ => Ok(()),
    }
}

fn show_one(tx: &Tx, ids: &IdKey, id: Id) -> Result<Delivery> {
    show_deliveries(tx, ids, tx.delivery(id)?.into_iter().collect())?
        .pop()
        .ok_or_else(|| Error::not_found("delivery"))
}

pub(crate) fn show_deliveries(
    tx: &Tx,
    ids: &IdKey,
    deliveries: Vec<store::Delivery>,
) -> Result<Vec<Delivery>> {
    let rows: Vec<_> = deliveries.iter().map(|delivery| delivery.id.row).collect();
    let mut last_attempts: HashMap<_, _> = tx.last_attempts(&rows)?.into_iter().collect();
    let show = |delivery: store::Delivery| {
        let last = last_attempts.remove(&delivery.id.row);
        Delivery {
            id: ids.show(delivery.id),
            tenant_id: delivery.tenant_id,
            endpoint_id: delivery.endpoint_id,
            message_id: delivery
                .origin
                .message()
                .map(|row| message_id(ids, Id { row, ..delivery.id })),
            source_event_id: delivery.origin.event(),
            event_type: delivery.event_type,
            status: delivery.status.into(),
            next_attempt_at: delivery.due_at.map(Time),
            held: delivery.held,
            attempt_count: last.as_ref().map_or(0, |last| last.count),
            last_attempt_at: last.as_ref().map(|last| Time(last.at)),
            last_http_status: last.as_ref().and_then(|last| last.http_status),
            last_error: last.and_then(|last| last.error),
            created_at: Time(delivery.created_at),
        }
    };
    Ok(deliveries.into_iter().map(show).collect())
}
