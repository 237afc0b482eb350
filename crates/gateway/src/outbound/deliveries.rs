//! This service reads, resends and cancels deliveries.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use hookgate_store::{
    self as store, AttemptRecord, EndpointRecord, Id, IdKey, Listed, Status, Tx, now,
};

use super::{
    DeliveryQuery,
    explain::{Explanation, explain},
    message_id,
};
use crate::{
    access::Caller,
    audit::{self, Deed},
    config::Config,
    database::Database,
    endpoint::{EndpointKind, Redactor, Sealed, Settings, must_be_active, sees_scripts},
    error::{Error, ErrorKind, Result},
    list::{List, PageQuery, enciphered_cursor},
    news::News,
    send::{Attempt, History, body, next_headers, sha256_in_hex},
    time::Time,
    vault::Vault,
    words::words,
};

/// Probes can run to thousands.
const ATTEMPTS_SHOWN: usize = 1000;

words! {
    pub enum DeliveryStatus { Pending = "pending", Succeeded = "succeeded", Dead = "dead", Cancelled = "cancelled" }
}

pub struct Delivery {
    pub id: String,
    pub tenant_id: String,
    pub endpoint_id: String,
    pub message_id: Option<String>,
    pub source_event_id: Option<i64>,
    pub event_type: Option<String>,
    pub status: DeliveryStatus,
    pub next_attempt_at: Option<Time>,
    /// It waits for an earlier delivery with the same ordering key.
    pub held: bool,
    pub attempt_count: i64,
    pub last_attempt_at: Option<Time>,
    pub last_http_status: Option<i64>,
    pub last_error: Option<String>,
    pub created_at: Time,
    /// Of the page that follows it.
    pub cursor: String,
}

pub struct DeliveryDetail {
    pub delivery: Delivery,
    pub attempts: Vec<Attempt>,
    /// Those that differ from the request's, by their SHA-256.
    pub earlier_bodies: BTreeMap<String, String>,
    /// `None` if the payload is lost.
    pub request: Option<DeliveryRequest>,
    pub explanation: Explanation,
}

/// What an attempt would send now, without its signature and its secret values.
pub struct DeliveryRequest {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// In hex.
    pub body_sha256: String,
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

#[derive(Clone)]
pub struct Deliveries {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
}

impl Deliveries {
    pub async fn list(
        &self,
        caller: Caller,
        query: DeliveryQuery,
        page: PageQuery,
    ) -> Result<List<Delivery>> {
        let ids = self.vault.ids.clone();
        let filter = query.filter(&ids, &caller)?;
        let page = page.deciphered(&ids)?;
        self.database
            .list(caller.turn().as_deref(), Listed::Deliveries, page, move |tx, page| {
                let found = tx.list_deliveries(&filter, page)?;
                Ok(List::enciphered(&ids, show_deliveries(tx, &ids, found.items)?, found.next))
            })
            .await
    }

    pub async fn get(&self, caller: Caller, id: String) -> Result<DeliveryDetail> {
        let (config, vault) = (self.config.clone(), self.vault.clone());
        self.database
            .browse(caller.turn().as_deref(), move |tx| detail(tx, &config, &vault, &caller, &id))
            .await
    }

    /// Sends a finished delivery again, with the same id and a fresh set of attempts.
    pub async fn resend(&self, caller: Caller, id: String) -> Result<Delivery> {
        let ids = self.vault.ids.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let (delivery, endpoint) = find(tx, &ids, &caller, &id)?;
                if delivery.status == Status::Succeeded
                    && tx.with_payloads(&[delivery.id.row])?.is_empty()
                {
                    let detail = "The payload has been erased, or has passed --payload-retention.";
                    return Err(Error::conflict("payload_gone", detail));
                }
                requeue_one(tx, &endpoint, delivery.id, news)?;
                recorded(tx, &caller, "delivery.resent", show_one(tx, &ids, delivery.id)?)
            })
            .await
    }

    /// Makes a pending delivery due at once. It still waits for a pause or an open breaker to end.
    pub async fn send_now(&self, caller: Caller, id: String) -> Result<Delivery> {
        let ids = self.vault.ids.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let (delivery, _) = find(tx, &ids, &caller, &id)?;
                if !tx.make_due(delivery.id.row, now())? {
                    return Err(already_finished());
                }
                news.push(News::LaneChanged(delivery.endpoint));
                recorded(tx, &caller, "delivery.sent_now", show_one(tx, &ids, delivery.id)?)
            })
            .await
    }

    /// An attempt that is already in flight may still arrive.
    pub async fn cancel(&self, caller: Caller, id: String) -> Result<Delivery> {
        let ids = self.vault.ids.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let (delivery, _) = find(tx, &ids, &caller, &id)?;
                if tx.cancel(delivery.endpoint, &[delivery.id.row])? == 0
                    && delivery.status != Status::Cancelled
                {
                    return Err(already_finished());
                }
                news.push(News::LaneChanged(delivery.endpoint));
                recorded(tx, &caller, "delivery.cancelled", show_one(tx, &ids, delivery.id)?)
            })
            .await
    }
}

fn recorded(tx: &Tx, caller: &Caller, action: &str, delivery: Delivery) -> Result<Delivery> {
    audit::record(tx, caller, Deed::new(action, &*delivery.tenant_id, &delivery.id))?;
    Ok(delivery)
}

fn already_finished() -> Error {
    Error::conflict("not_pending", "The delivery has already finished.")
}

fn detail(
    tx: &Tx,
    config: &Config,
    vault: &Vault,
    caller: &Caller,
    id: &str,
) -> Result<DeliveryDetail> {
    let (delivery, endpoint) = find(tx, &vault.ids, caller, id)?;
    let (settings, sealed) = (Settings::of(&endpoint)?, Sealed::of(&endpoint, &vault.master_key)?);
    let payload = tx.payloads(&[delivery.origin])?.remove(&delivery.origin);
    // Replies are redacted before they are stored, but an earlier release stored them as they came.
    let redactor = Redactor::of(&sealed);
    let redact = |record: AttemptRecord| AttemptRecord {
        response: redactor.apply(record.response),
        ..record
    };
    let records =
        Vec::from_iter(tx.attempts(delivery.id.row, ATTEMPTS_SHOWN)?.into_iter().map(redact));
    let id = vault.ids.show_delivery(delivery.id, delivery.given_id.as_deref());
    let body = payload.as_ref().map(|payload| body(&vault.ids, settings.layout(), &id, payload));
    let history = History {
        vault,
        tenant_id: &endpoint.tenant_id,
        endpoint: endpoint.row,
        delivery: delivery.id,
        delivery_id: &id,
        payload: payload.as_ref(),
        sees_urls: caller.sees_urls(),
        sees_scripts: sees_scripts(config, caller),
    };
    let explanation =
        explain(&delivery, records.last(), &endpoint, &settings, &config.limits, now());
    let sent = history.attempts(tx, records)?;
    let (prefix, endpoint) = (&config.header_prefix, (&settings, &sealed));
    let headers = payload.as_ref().map(|payload| match settings.kind {
        EndpointKind::Http => next_headers(&vault.ids, &id, payload, endpoint, prefix),
        EndpointKind::Poll => Ok(BTreeMap::new()),
    });
    let earlier = sent.bodies.into_iter().filter(|(_, sent)| Some(sent) != body.as_ref());
    Ok(DeliveryDetail {
        explanation,
        attempts: sent.attempts,
        earlier_bodies: earlier
            .map(|(digest, body)| (digest, String::from_utf8_lossy(&body).into()))
            .collect(),
        request: headers.transpose()?.zip(body).map(|(headers, body)| DeliveryRequest {
            url: sealed.shown_url(caller.sees_urls()),
            headers,
            body: String::from_utf8_lossy(&body).into(),
            body_sha256: sha256_in_hex(&body),
        }),
        delivery: show_one(tx, &vault.ids, delivery.id)?,
    })
}

pub(crate) fn find(
    tx: &Tx,
    ids: &IdKey,
    caller: &Caller,
    id: &str,
) -> Result<(store::Delivery, EndpointRecord)> {
    let id = id.trim();
    let own = ids.read(id).map(|id| tx.delivery(id)).transpose()?.flatten();
    let given = if id.contains('\0') { Vec::new() } else { tx.deliveries_given(id)? };
    let mut visible = Vec::new();
    for delivery in own.into_iter().chain(given) {
        match pick(tx, caller, "delivery", Some(delivery)) {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            found => visible.push(found?),
        }
    }
    if visible.len() > 1 {
        let detail = "Several imported deliveries have this id. Use the ids of their dead letters.";
        return Err(Error::conflict("ambiguous_id", detail));
    }
    caller.reach()?;
    visible.pop().ok_or_else(|| Error::not_found("delivery"))
}

/// The delivery and its endpoint, if the caller may see them.
pub(super) fn pick(
    tx: &Tx,
    caller: &Caller,
    what: &str,
    delivery: Option<store::Delivery>,
) -> Result<(store::Delivery, EndpointRecord)> {
    let endpoint = delivery.as_ref().map(|found| endpoint_at(tx, found.endpoint)).transpose()?;
    caller.pick(
        what,
        delivery.zip(endpoint.filter(|it| !it.is_being_erased)),
        |(delivery, endpoint)| (&delivery.tenant_id, endpoint.source.is_some()),
    )
}

pub(super) fn endpoint_at(tx: &Tx, row: i64) -> Result<EndpointRecord> {
    tx.endpoints(&[row])?.pop().ok_or_else(|| Error::not_found("endpoint"))
}

pub(super) fn requeue_one(
    tx: &Tx,
    endpoint: &EndpointRecord,
    delivery: Id,
    news: &mut Vec<News>,
) -> Result<()> {
    must_be_active(endpoint)?;
    let (row, ordered) = (endpoint.row, Settings::of(endpoint)?.ordered);
    // In order, it may take the place of one that the lane has already loaded.
    news.push(if ordered { News::LaneChanged(row) } else { News::Queued(vec![row]) });
    match tx.requeue(row, ordered, &[delivery.row], now())?.len() {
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
            id: ids.show_delivery(delivery.id, delivery.given_id.as_deref()),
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
            cursor: enciphered_cursor(ids, delivery.id.row),
        }
    };
    Ok(deliveries.into_iter().map(show).collect())
}
