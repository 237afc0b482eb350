//! The service that reads and erases published messages.

use hookgate_store::{self as store, IdKey, Listed, MessageFilter, Origin, Tx};
use serde_json::value::RawValue;

use super::{Delivery, Labels, message_id, parse_message_id, show_deliveries};
use crate::{
    Caller, List, PageQuery, Result, Time,
    audit::{self, Deed},
    database::Database,
    input::trimmed,
    list::enciphered_cursor,
    news::News,
    search::Search,
    send::as_json,
};

#[derive(Default)]
pub struct MessageQuery {
    pub labels: Labels,
    pub job_id: Option<String>,
    pub containing: Option<String>,
}

pub struct Message {
    pub id: String,
    pub tenant_id: String,
    pub event_type: String,
    pub job_id: String,
    pub timestamp: Time,
    pub ordering_key: Option<String>,
    pub deliver_at: Option<Time>,
    pub created_at: Time,
    /// A payload that is not JSON is a string here. It is `None` if it was erased or damaged.
    pub data: Option<Box<RawValue>>,
    pub uid: Option<String>,
    pub channels: Vec<String>,
    pub tags: Vec<String>,
    /// Of the page that follows it.
    pub cursor: String,
    pub deliveries: Option<Vec<Delivery>>,
}

#[derive(Clone)]
pub struct Messages {
    pub(crate) database: Database,
    pub(crate) ids: IdKey,
}

impl Messages {
    pub async fn list(
        &self,
        caller: Caller,
        query: MessageQuery,
        page: PageQuery,
    ) -> Result<List<Message>> {
        let (labels, job_id) = (query.labels.filter(), trimmed(query.job_id));
        let mut filter = MessageFilter { tenant_id: caller.reach()?, row: None, labels, job_id };
        let (ids, search) = (self.ids.clone(), Search::for_text(query.containing)?);
        self.database
            .list(
                caller.turn().as_deref(),
                Listed::Messages,
                page.deciphered(&ids)?,
                move |tx, page| {
                    let ids = &ids;
                    // A message without a job id has its own id for one, which is not stored twice.
                    if let Some(id) =
                        filter.job_id.as_deref().and_then(|id| parse_message_id(ids, id))
                        && tx.message(id)?.is_some_and(|message| message.content.job_id.is_none())
                    {
                        (filter.row, filter.job_id) = (Some(id.row), None);
                    }
                    let found = match search {
                        Some(search) => search.messages(tx, &filter, page)?,
                        None => tx.list_messages(&filter, page)?,
                    };
                    let shown = found.items.into_iter().map(|message| show(ids, message));
                    Ok(List::enciphered(ids, shown.collect(), found.next))
                },
            )
            .await
    }

    pub async fn get(&self, caller: Caller, id: String) -> Result<Message> {
        let ids = self.ids.clone();
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let message = find(tx, &ids, &caller, &id)?;
                let deliveries = show_deliveries(
                    tx,
                    &ids,
                    tx.deliveries_of(&[Origin::Message(message.id.row)])?,
                )?;
                Ok(Message { deliveries: Some(deliveries), ..show(&ids, message) })
            })
            .await
    }

    /// Its log stays, and a delivery that still needs the payload becomes a dead letter.
    pub async fn erase_payload(&self, caller: Caller, id: String) -> Result<()> {
        let ids = self.ids.clone();
        self.database
            .change_to_free_room(caller.turn().as_deref(), move |tx, news| {
                let message = find(tx, &ids, &caller, &id)?;
                news.extend(tx.erase_payload(message.id.row)?.into_iter().map(News::LaneChanged));
                audit::record(tx, &caller, deed("message.payload_erased", &ids, &message))
            })
            .await
    }

    /// With its deliveries, their attempts and their dead letters.
    pub async fn erase(&self, caller: Caller, id: String) -> Result<()> {
        let ids = self.ids.clone();
        self.database
            .change_to_free_room(caller.turn().as_deref(), move |tx, news| {
                let message = find(tx, &ids, &caller, &id)?;
                news.extend(
                    tx.erase(&[Origin::Message(message.id.row)])?
                        .into_iter()
                        .map(News::LaneChanged),
                );
                audit::record(tx, &caller, deed("message.erased", &ids, &message))
            })
            .await
    }
}

pub(super) fn deed<'a>(action: &str, ids: &IdKey, message: &'a store::Message) -> Deed<'a> {
    Deed::new(action, &*message.tenant_id, message_id(ids, message.id))
}

/// By its id, or by its uid in the caller's tenant.
pub(crate) fn find(tx: &Tx, ids: &IdKey, caller: &Caller, id: &str) -> Result<store::Message> {
    let id = match (parse_message_id(ids, id), caller.turn()) {
        (None, Some(tenant_id)) => tx.message_with_uid(&tenant_id, id.trim())?,
        (id, _) => id,
    };
    let message = id.map(|id| tx.message(id)).transpose()?.flatten();
    caller.pick("message", message, |message| (&message.tenant_id, false))
}

pub(super) fn show(ids: &IdKey, message: store::Message) -> Message {
    let (id, content) = (message_id(ids, message.id), &message.content);
    let extras = content.extras.clone().unwrap_or_default();
    Message {
        tenant_id: message.tenant_id.to_string(),
        event_type: content.event_type.clone(),
        job_id: content.job_id.clone().unwrap_or_else(|| id.clone()),
        timestamp: Time(message.timestamp()),
        ordering_key: content.ordering_key.clone(),
        deliver_at: content.deliver_at.map(Time),
        created_at: Time(message.created_at),
        data: serde_json::from_slice(&as_json(content)).ok(),
        uid: extras.uid,
        channels: extras.channels,
        tags: extras.tags,
        cursor: enciphered_cursor(ids, message.id.row),
        deliveries: None,
        id,
    }
}
