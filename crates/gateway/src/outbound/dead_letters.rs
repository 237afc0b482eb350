//! Deliveries that were given up on: listing, replaying and clearing them.

use std::collections::{BTreeMap, HashMap};

use hookgate_store::{self as store, DeadLetterFilter, IdKey, Page, Payload, Tx};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::{IntoParams, ToSchema};

use super::deliveries::{endpoint_at, pick, requeue, requeue_one};
use crate::{
    Caller, Error, Gateway, List, PageQuery, Result, Time, endpoint::Settings, input::trimmed,
    news::News, send::body, upkeep::CHUNK,
};

#[derive(Debug, Default, Clone, PartialEq, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeadLetterQuery {
    pub endpoint_id: Option<String>,
    pub replayed: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct DeadLetter {
    id: String,
    tenant_id: String,
    endpoint_id: String,
    delivery_id: String,
    event_type: Option<String>,
    /// The request's body: JSON for a message, and a string for a forwarded event.
    #[schema(value_type = Value)]
    payload: Box<RawValue>,
    attempts: i64,
    last_error: String,
    last_http_status: Option<i64>,
    failed_at: Time,
    replayed: bool,
}

impl DeadLetterQuery {
    async fn filter(self, _: &Gateway, caller: &Caller) -> Result<DeadLetterFilter> {
        Ok(DeadLetterFilter {
            tenant_id: caller.reach()?,
            endpoint_id: trimmed(self.endpoint_id),
            replayed: self.replayed,
            without_forwarding: caller.is_portal(),
        })
    }
}

impl Gateway {
    pub async fn list_dead_letters(
        &self,
        caller: Caller,
        query: DeadLetterQuery,
        page: PageQuery,
    ) -> Result<List<DeadLetter>> {
        let filter = query.filter(self, &caller).await?;
        let (ids, page) = (self.ids.clone(), page.deciphered(&self.ids)?);
        self.database
            .list(caller.turn().as_deref(), store::Listed::DeadLetters, page, move |tx, page| {
                let found = tx.list_dead_letters(&filter, page)?;
                Ok(List::enciphered(&ids, show(tx, &ids, found.items)?, found.next))
            })
            .await
    }

    pub async fn count_dead_letters(
        &self,
        caller: Caller,
        query: DeadLetterQuery,
        page: PageQuery,
    ) -> Result<usize> {
        let filter = query.filter(self, &caller).await?;
        Ok(self.matching_letters(&filter, page.page()?).await?.len())
    }

    pub async fn dead_letter(&self, caller: Caller, id: String) -> Result<DeadLetter> {
        self.browse(move |gateway, tx| {
            show_one(tx, &gateway.ids, find(tx, &gateway.ids, &caller, &id)?)
        })
        .await
    }

    pub async fn replay_dead_letter(&self, caller: Caller, id: String) -> Result<DeadLetter> {
        self.change(move |gateway, tx, news| {
            let letter = find(tx, &gateway.ids, &caller, &id)?;
            requeue_one(tx, &endpoint_at(tx, letter.endpoint)?, letter.delivery, news)?;
            show_one(tx, &gateway.ids, store::DeadLetter { replayed: true, ..letter })
        })
        .await
    }

    /// Returns how many deliveries were queued. Those that are pending, or whose endpoint is inactive, are left.
    ///
    /// They are queued in the order accepted, which need not be the order in which they died.
    pub async fn replay_dead_letters(
        &self,
        caller: Caller,
        mut query: DeadLetterQuery,
        page: PageQuery,
    ) -> Result<usize> {
        query.replayed.get_or_insert(false);
        let (filter, page) = (query.filter(self, &caller).await?, page.page()?);
        self.to_the_end(|gateway| async move {
            let mut found = gateway.matching_letters(&filter, page).await?;
            found.sort_unstable_by_key(|letter| letter.delivery);
            // A delivery that died several times goes once.
            found.dedup_by_key(|letter| letter.delivery);
            gateway.in_chunks(&found, filter.replayed, replay).await
        })
        .await
    }

    /// Returns how many were removed. Their deliveries stay, as dead.
    pub async fn clear_dead_letters(
        &self,
        caller: Caller,
        query: DeadLetterQuery,
        page: PageQuery,
    ) -> Result<usize> {
        let (filter, page) = (query.filter(self, &caller).await?, page.page()?);
        self.to_the_end(|gateway| async move {
            let found = gateway.matching_letters(&filter, page).await?;
            gateway.in_chunks(&found, filter.replayed, clear).await
        })
        .await
    }

    /// Of those that exist now, so that bulk work leaves alone the ones that come while it runs.
    async fn matching_letters(&self, filter: &DeadLetterFilter, page: Page) -> Result<Vec<Match>> {
        let mut page = Page { limit: CHUNK, descending: false, ..page };
        let last_row = self.store.browse(|tx| tx.last_dead_letter_row()).await?;
        let mut matches = Vec::new();
        loop {
            let filter = filter.clone();
            let found = self.store.browse(move |tx| tx.list_dead_letters(&filter, page)).await?;
            let letters = found.items.iter().filter(|letter| letter.id.row <= last_row);
            matches.extend(
                letters.map(|letter| Match { row: letter.id.row, delivery: letter.delivery.row }),
            );
            page.after = found.next.filter(|row| *row < last_row);
            if page.after.is_none() {
                return Ok(matches);
            }
        }
    }

    /// One short transaction at a time, passing over letters that have ceased to match.
    async fn in_chunks(
        &self,
        matches: &[Match],
        replayed: Option<bool>,
        work: ChunkWork,
    ) -> Result<usize> {
        let mut count = 0;
        for chunk in matches.chunks(CHUNK) {
            let rows: Vec<_> = chunk.iter().map(|letter| letter.row).collect();
            let done = self.change(move |_, tx, news| {
                let mut letters = tx.dead_letters(&rows)?;
                letters.retain(|letter| replayed.is_none_or(|wanted| letter.replayed == wanted));
                work(tx, &letters, news)
            });
            count += done.await?;
        }
        Ok(count)
    }
}

/// All that bulk work keeps of a letter, since there may be millions.
struct Match {
    row: i64,
    delivery: i64,
}

type ChunkWork = fn(&Tx, &[store::DeadLetter], &mut Vec<News>) -> Result<usize>;

fn replay(tx: &Tx, letters: &[store::DeadLetter], news: &mut Vec<News>) -> Result<usize> {
    let mut by_endpoint = BTreeMap::<i64, Vec<i64>>::new();
    for letter in letters {
        by_endpoint.entry(letter.endpoint).or_default().push(letter.delivery.row);
    }
    let endpoints = tx.endpoints(&by_endpoint.keys().copied().collect::<Vec<_>>())?;
    let active = endpoints.iter().filter(|endpoint| endpoint.active);
    active.map(|endpoint| requeue(tx, endpoint, &by_endpoint[&endpoint.row], news)).sum()
}

fn clear(tx: &Tx, letters: &[store::DeadLetter], _: &mut Vec<News>) -> Result<usize> {
    Ok(tx.delete_dead_letters(&letters.iter().map(|letter| letter.id.row).collect::<Vec<_>>())?)
}

fn find(tx: &Tx, ids: &IdKey, caller: &Caller, id: &str) -> Result<store::DeadLetter> {
    let id = id.trim().strip_prefix("dl_").and_then(|id| ids.read(id));
    let letter = id.map(|id| tx.dead_letter(id)).transpose()?.flatten();
    let letter = letter.ok_or_else(|| Error::not_found("dead letter"))?;
    pick(tx, caller, "dead letter", tx.delivery(letter.delivery)?).map(|_| letter)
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
        endpoints.insert(endpoint.row, (Settings::of(&endpoint)?.format, endpoint.endpoint_id));
    }
    let show = |letter: store::DeadLetter| {
        let parts = payloads.get(&letter.origin).zip(endpoints.get(&letter.endpoint));
        let (payload, (format, endpoint_id)) =
            parts.ok_or_else(|| Error::not_found("dead letter"))?;
        let delivery_id = ids.show(letter.delivery);
        let body = body(ids, *format, &delivery_id, payload);
        Ok(DeadLetter {
            id: format!("dl_{}", ids.show(letter.id)),
            tenant_id: letter.tenant_id,
            endpoint_id: endpoint_id.clone(),
            delivery_id,
            event_type: payload.event_type().map(Into::into),
            payload: match payload {
                Payload::Message(_) => serde_json::from_slice(&body)?,
                Payload::Event(_) => to_raw_value(&String::from_utf8_lossy(&body))?,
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
