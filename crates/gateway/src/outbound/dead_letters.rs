//! The service for deliveries that were given up on: listing, replaying and clearing them.

use std::collections::{BTreeMap, HashMap};

use hookgate_store::{
    self as store, ALL_TENANTS, DeadLetterFilter, Id, IdKey, Page, Payload, TaskKind, TaskRecord,
    Tx,
};
use serde_json::value::{RawValue, to_raw_value};

use super::deliveries::{endpoint_at, pick, requeue_one};
use crate::{
    access::Caller,
    audit::{self, Deed, Fields},
    database::Database,
    endpoint::{Layout, Settings},
    error::{Error, Result},
    inbound::{StoredHeaders, joined},
    input::trimmed,
    list::{List, PageQuery},
    message_ids::lasting_message_id,
    news::News,
    send::body,
    tasks::{Letters, Task, Tasks},
    time::Time,
};

/// In one read, so that a long count lets other readers have their turns.
const COUNTED_AT_ONCE: usize = 10_000;

#[derive(Debug, Default, Clone, PartialEq)]
pub struct DeadLetterQuery {
    pub endpoint_id: Option<String>,
    pub replayed: Option<bool>,
}

pub struct DeadLetter {
    pub id: String,
    pub tenant_id: String,
    pub endpoint_id: String,
    pub delivery_id: String,
    pub message_id: Option<String>,
    pub event_type: Option<String>,
    /// The request's body: JSON for a message, a string for a forwarded event, and null if it is gone.
    pub payload: Box<RawValue>,
    /// The body, if `payload` cannot hold it exactly, as when it is not UTF-8.
    pub exact_payload: Option<Vec<u8>>,
    /// For a forwarded event: those of its sender's headers that go with it.
    pub forwarded_headers: Option<BTreeMap<String, String>>,
    pub attempts: i64,
    pub last_error: String,
    pub last_http_status: Option<i64>,
    pub failed_at: Time,
    pub replayed: bool,
}

impl DeadLetterQuery {
    fn filter(self, caller: &Caller) -> Result<DeadLetterFilter> {
        Ok(DeadLetterFilter {
            tenant_id: caller.reach()?,
            endpoint_id: trimmed(self.endpoint_id),
            replayed: self.replayed,
            without_forwarding: caller.is_portal(),
        })
    }
}

#[derive(Clone)]
pub struct DeadLetters {
    pub(crate) database: Database,
    pub(crate) tasks: Tasks,
    pub(crate) ids: IdKey,
}

impl DeadLetters {
    pub async fn list(
        &self,
        caller: Caller,
        query: DeadLetterQuery,
        page: PageQuery,
    ) -> Result<List<DeadLetter>> {
        let filter = query.filter(&caller)?;
        let (ids, page) = (self.ids.clone(), page.deciphered(&self.ids)?);
        self.database
            .list(caller.turn().as_deref(), store::Listed::DeadLetters, page, move |tx, page| {
                let found = tx.list_dead_letters(&filter, page)?;
                Ok(List::enciphered(&ids, show(tx, &ids, found.items)?, found.next))
            })
            .await
    }

    pub async fn count(
        &self,
        caller: Caller,
        query: DeadLetterQuery,
        period: PageQuery,
    ) -> Result<usize> {
        let (filter, turn) = (query.filter(&caller)?, caller.turn());
        let (mut page, mut count) = (Page { limit: COUNTED_AT_ONCE, ..period.page()? }, 0);
        loop {
            let filter = filter.clone();
            let read = move |tx: &Tx| Ok(tx.dead_letter_rows(&filter, page)?);
            let found = self.database.browse(turn.as_deref(), read).await?;
            (count, page.after) = (count + found.items.len(), found.next);
            if page.after.is_none() {
                return Ok(count);
            }
        }
    }

    pub async fn get(&self, caller: Caller, id: String) -> Result<DeadLetter> {
        let (ids, turn) = (self.ids.clone(), caller.turn());
        let read = move |tx: &Tx| show_one(tx, &ids, find(tx, &ids, &caller, &id)?);
        self.database.browse(turn.as_deref(), read).await
    }

    pub async fn replay(&self, caller: Caller, id: String) -> Result<DeadLetter> {
        let (ids, turn) = (self.ids.clone(), caller.turn());
        let replay = move |tx: &Tx, news: &mut Vec<News>| {
            let letter = find(tx, &ids, &caller, &id)?;
            requeue_one(tx, &endpoint_at(tx, letter.endpoint)?, letter.delivery, news)?;
            let letter = show_one(tx, &ids, store::DeadLetter { replayed: true, ..letter })?;
            let deed = Deed::new("dead_letter.replayed", &*letter.tenant_id, &letter.id);
            audit::record(
                tx,
                &caller,
                deed.with(Fields::default().with("delivery_id", &letter.delivery_id)),
            )?;
            Ok(letter)
        };
        self.database.change(turn.as_deref(), replay).await
    }

    /// Starts a replay of all that match. Unless the query says otherwise, those are the ones not yet replayed.
    pub async fn replay_all(
        &self,
        caller: Caller,
        mut query: DeadLetterQuery,
        period: PageQuery,
    ) -> Result<Task> {
        query.replayed.get_or_insert(false);
        let store = self.store_task(
            caller.clone(),
            TaskKind::ReplayDeadLetters,
            query.filter(&caller)?,
            period,
        );
        Ok(self.tasks.started(self.database.change(caller.turn().as_deref(), store).await?))
    }

    /// Starts removing all that match. Their deliveries stay, as dead.
    pub async fn clear(
        &self,
        caller: Caller,
        query: DeadLetterQuery,
        period: PageQuery,
    ) -> Result<Task> {
        let store = self.store_task(
            caller.clone(),
            TaskKind::ClearDeadLetters,
            query.filter(&caller)?,
            period,
        );
        let task = self.database.change_to_free_room(caller.turn().as_deref(), store).await?;
        Ok(self.tasks.started(task))
    }

    fn store_task(
        &self,
        caller: Caller,
        kind: TaskKind,
        filter: DeadLetterFilter,
        period: PageQuery,
    ) -> impl FnOnce(&Tx, &mut Vec<News>) -> Result<TaskRecord> + Clone + use<> {
        let tasks = self.tasks.clone();
        move |tx, _| {
            let DeadLetterFilter { tenant_id, endpoint_id, replayed, without_forwarding } = filter;
            let Page { since, until, .. } = period.page()?;
            let last_row = tx.last_dead_letter_row()?;
            let action = match kind {
                TaskKind::ClearDeadLetters => "dead_letters.cleared",
                _ => "dead_letters.replayed",
            };
            let target = endpoint_id.as_deref().or(tenant_id.as_deref()).unwrap_or(ALL_TENANTS);
            let fields =
                Fields::default().with("since", since.map(Time)).with("until", until.map(Time));
            audit::record(
                tx,
                &caller,
                Deed::new(action, tenant_id.as_deref(), target).with(fields),
            )?;
            let letters =
                Letters { endpoint_id, replayed, since, until, last_row, without_forwarding };
            tasks.store(tx, tenant_id.as_deref().unwrap_or(ALL_TENANTS), kind, letters)
        }
    }
}

fn find(tx: &Tx, ids: &IdKey, caller: &Caller, id: &str) -> Result<store::DeadLetter> {
    let id = parse_letter_id(ids, id);
    let letter = id.map(|id| tx.dead_letter(id)).transpose()?.flatten();
    let letter = letter.ok_or_else(|| Error::not_found("dead letter"))?;
    pick(tx, caller, "dead letter", tx.delivery(letter.delivery)?).map(|_| letter)
}

pub(crate) fn parse_letter_id(ids: &IdKey, text: &str) -> Option<Id> {
    ids.read(text.trim().strip_prefix("dl_")?)
}

fn show_one(tx: &Tx, ids: &IdKey, letter: store::DeadLetter) -> Result<DeadLetter> {
    show(tx, ids, vec![letter])?.pop().ok_or_else(|| Error::not_found("dead letter"))
}

fn show(tx: &Tx, ids: &IdKey, letters: Vec<store::DeadLetter>) -> Result<Vec<DeadLetter>> {
    let payloads = tx.payloads(&letters.iter().map(|letter| letter.origin).collect::<Vec<_>>())?;
    let mut endpoints = HashMap::new();
    for endpoint in
        tx.endpoints(&letters.iter().map(|letter| letter.endpoint).collect::<Vec<_>>())?
    {
        endpoints.insert(endpoint.row, (Settings::of(&endpoint)?.layout(), endpoint.endpoint_id));
    }
    let show = |letter: store::DeadLetter| {
        let (layout, endpoint_id) =
            endpoints.get(&letter.endpoint).ok_or_else(|| Error::not_found("dead letter"))?;
        let delivery_id = ids.show_delivery(letter.delivery, letter.given_delivery_id.as_deref());
        let payload = payloads.get(&letter.origin);
        let body = payload.map(|payload| body(ids, *layout, &delivery_id, payload));
        let text = body.as_deref().map(String::from_utf8_lossy);
        let json = text.as_deref().filter(|_| matches!(payload, Some(Payload::Message(_))));
        let is_message = json.is_some();
        let json: Option<Box<RawValue>> = json.and_then(|text| serde_json::from_str(text).ok());
        let is_exact = |body: &[u8]| match is_message {
            true => json.as_ref().is_some_and(|json| json.get().as_bytes() == body),
            false => str::from_utf8(body).is_ok(),
        };
        let exact_payload = body.as_deref().filter(|body| !is_exact(body)).map(<[u8]>::to_vec);
        Ok(DeadLetter {
            id: format!("dl_{}", ids.show(letter.id)),
            tenant_id: letter.tenant_id,
            endpoint_id: endpoint_id.clone(),
            delivery_id,
            message_id: match payload {
                Some(Payload::Message(message)) if !matches!(layout, Layout::Envelope(_)) => {
                    lasting_message_id(ids, message)
                }
                _ => None,
            },
            event_type: payload.and_then(Payload::event_type).map(Into::into),
            payload: json.map_or_else(|| to_raw_value(&text), Ok)?,
            exact_payload,
            forwarded_headers: match payload {
                Some(Payload::Event(event)) => Some(joined(StoredHeaders::of(event).forwarded)),
                _ => None,
            },
            attempts: letter.attempts,
            last_error: letter.last_error,
            last_http_status: letter.last_http_status,
            failed_at: Time(letter.failed_at),
            replayed: letter.replayed,
        })
    };
    letters.into_iter().map(show).collect()
}
