//! The service that reads received events, and forwards them again.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bytes::Bytes;
use hookgate_store::{self as store, EventFilter, IdKey, Listed, Origin, Payload, Tx, now};

use super::{StoredHeaders, joined, sources};
use crate::{
    AcceptedDelivery, Caller, Delivery, Error, List, PageQuery, Result, Time,
    audit::{self, Deed},
    database::Database,
    endpoint::Routes,
    input::trimmed,
    news::News,
    outbound::show_deliveries,
    search::Search,
};

#[derive(Clone)]
pub struct EventQuery {
    pub source_id: Option<i64>,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub containing: Option<String>,
}

pub struct Event {
    pub id: i64,
    pub tenant_id: String,
    pub source_id: i64,
    pub event_id: Option<String>,
    pub event_type: Option<String>,
    pub payload: String,
    pub received_at: Time,
    pub imported: bool,
    pub query: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub forwarded_headers: BTreeMap<String, String>,
    pub deliveries: Vec<Delivery>,
}

/// All of a source's events that a query finds, read a page at a time so that memory stays bounded.
pub struct WholeList {
    events: Events,
    caller: Caller,
    query: EventQuery,
    /// `None` after the last page.
    page: Option<PageQuery>,
    /// The list ends with the page that passes this id, or a busy source's would never end.
    newest: i64,
}

impl WholeList {
    pub async fn next_page(&mut self) -> Result<Option<Vec<Event>>> {
        let Some(page) = self.page.take() else { return Ok(None) };
        let listing = self.events.list(self.caller.clone(), self.query.clone(), page.clone());
        let List { items, next_cursor } = listing.await?;
        let has_caught_up = items.last().is_some_and(|last| last.id >= self.newest);
        if next_cursor.is_some() && !has_caught_up {
            self.page = Some(PageQuery { cursor: next_cursor, ..page });
        }
        Ok(Some(items))
    }
}

#[derive(Clone)]
pub struct Events {
    pub(crate) database: Database,
    pub(crate) ids: IdKey,
}

impl Events {
    pub async fn list(
        &self,
        caller: Caller,
        query: EventQuery,
        page: PageQuery,
    ) -> Result<List<Event>> {
        let (event_id, event_type) = (trimmed(query.event_id), trimmed(query.event_type));
        let filter = EventFilter {
            tenant_id: caller.reach()?,
            source: query.source_id,
            event_id,
            event_type,
        };
        let (ids, search) = (self.ids.clone(), Search::for_text(query.containing)?);
        self.database
            .list(caller.turn().as_deref(), Listed::Events, page.page()?, move |tx, page| {
                let found = match search {
                    Some(search) => search.events(tx, &filter, page)?,
                    None => tx.list_events_for_showing(&filter, page)?,
                };
                Ok(List::new(show(tx, &ids, found.items)?, found.next))
            })
            .await
    }

    /// Unlike a filter, an unknown source is an error here.
    pub async fn list_of_source(
        &self,
        caller: Caller,
        id: i64,
        query: EventQuery,
        page: PageQuery,
    ) -> Result<List<Event>> {
        let query = self.of_source(caller.clone(), id, query).await?;
        self.list(caller, query, page).await
    }

    /// `page` gives the order and the period.
    pub async fn all_of_source(
        &self,
        caller: Caller,
        id: i64,
        query: EventQuery,
        page: PageQuery,
    ) -> Result<WholeList> {
        let query = self.of_source(caller.clone(), id, query).await?;
        // Once the list has begun, it is too late to refuse it.
        Search::for_text(query.containing.clone())?;
        // Newest first, the list ends by itself.
        let newest = match page.page()?.descending {
            true => i64::MAX,
            false => {
                self.database.browse(caller.turn().as_deref(), |tx| Ok(tx.newest_event()?)).await?
            }
        };
        Ok(WholeList { events: self.clone(), caller, query, page: Some(page), newest })
    }

    async fn of_source(&self, caller: Caller, id: i64, query: EventQuery) -> Result<EventQuery> {
        if query.source_id.is_some_and(|other| other != id) {
            return Err(Error::invalid("source_id", "contradicts the path"));
        }
        self.database
            .browse(caller.turn().as_deref(), move |tx| sources::find(tx, &caller, id))
            .await?;
        Ok(EventQuery { source_id: Some(id), ..query })
    }

    pub async fn get(&self, caller: Caller, id: i64) -> Result<Event> {
        let ids = self.ids.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                Ok(show(tx, &ids, vec![find(tx, &caller, id)?])?.remove(0))
            })
            .await
    }

    pub async fn body(&self, caller: Caller, id: i64) -> Result<Bytes> {
        self.database
            .browse(caller.turn().as_deref(), move |tx| match find(tx, &caller, id)? {
                event if event.is_damaged => Err(body_is_gone()),
                event => Ok(event.body),
            })
            .await
    }

    /// Makes new deliveries to the endpoints that match it now. They have new ids, so a receiver
    /// that drops repeats takes them.
    pub async fn replay(&self, caller: Caller, id: i64) -> Result<Vec<AcceptedDelivery>> {
        let ids = self.ids.clone();
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                let event = Arc::new(find(tx, &caller, id)?);
                if event.is_damaged {
                    return Err(body_is_gone());
                }
                audit::record(tx, &caller, Deed::new("event.replayed", &*event.tenant_id, id))?;
                let routes = Routes::load(tx, &event.tenant_id, Some(event.source))?
                    .ok_or_else(|| Error::not_found("event"))?;
                let targets = routes.targets_of_stored(&event);
                let wanted: Vec<_> = targets
                    .iter()
                    .map(|target| (Payload::Event(event.clone()), target.clone()))
                    .collect();
                let added = tx.add_deliveries(&wanted, now())?;
                // In order, each may take the place of one that its lane has already loaded.
                news.extend(targets.iter().map(|target| match target.ordered {
                    true => News::LaneChanged(target.endpoint),
                    false => News::Queued(vec![target.endpoint]),
                }));
                Ok(added
                    .into_iter()
                    .zip(targets.iter())
                    .map(|(id, target)| AcceptedDelivery::new(&ids, id, target.endpoint_id.clone()))
                    .collect())
            })
            .await
    }

    /// Its receipt stays, so that a provider's retry is still a duplicate.
    pub async fn erase(&self, caller: Caller, id: i64) -> Result<()> {
        let turn = caller.turn();
        let erase = move |tx: &Tx, news: &mut Vec<News>| {
            let event = find(tx, &caller, id)?;
            news.extend(tx.erase(&[Origin::Event(id)])?.into_iter().map(News::LaneChanged));
            audit::record(tx, &caller, Deed::new("event.erased", &*event.tenant_id, id))
        };
        self.database.change_to_free_room(turn.as_deref(), erase).await
    }
}

fn body_is_gone() -> Error {
    let detail = "The stored body is damaged, or has passed --payload-retention. Only a backup has it whole.";
    Error::conflict("payload_damaged", detail)
}

fn find(tx: &Tx, caller: &Caller, id: i64) -> Result<store::Event> {
    caller.pick("event", tx.event(id)?, |event| (&event.tenant_id, true))
}

fn show(tx: &Tx, ids: &IdKey, events: Vec<store::Event>) -> Result<Vec<Event>> {
    let origins: Vec<_> = events.iter().map(|event| Origin::Event(event.id)).collect();
    let mut deliveries = HashMap::<_, Vec<_>>::new();
    for delivery in show_deliveries(tx, ids, tx.deliveries_of(&origins)?)? {
        deliveries.entry(delivery.source_event_id).or_default().push(delivery);
    }
    let show = |event: store::Event| {
        let headers = StoredHeaders::of(&event);
        Event {
            id: event.id,
            tenant_id: event.tenant_id.to_string(),
            source_id: event.source,
            event_id: event.event_id,
            event_type: event.event_type,
            payload: String::from_utf8_lossy(&event.body).into(),
            received_at: Time(event.received_at),
            imported: headers.imported.is_some(),
            query: headers.query,
            headers: joined(headers.all),
            forwarded_headers: joined(headers.forwarded),
            deliveries: deliveries.remove(&Some(event.id)).unwrap_or_default(),
        }
    };
    Ok(events.into_iter().map(show).collect())
}
