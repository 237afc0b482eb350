//! Reading and erasing messages.

use hookgate_store::{self as store, IdKey, MessageFilter, Origin, Tx};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::{Delivery, message_id, parse_message_id, show_deliveries};
use crate::{Caller, Gateway, List, PageQuery, Result, Time, input::trimmed, news::News};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MessageQuery {
    event_type: Option<String>,
    job_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Message {
    id: String,
    tenant_id: String,
    event_type: String,
    job_id: String,
    timestamp: Time,
    ordering_key: Option<String>,
    deliver_at: Option<Time>,
    created_at: Time,
    #[schema(value_type = Value)]
    data: Box<RawValue>,
    /// Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    deliveries: Option<Vec<Delivery>>,
}

impl Gateway {
    pub async fn list_messages(
        &self,
        caller: Caller,
        query: MessageQuery,
        page: PageQuery,
    ) -> Result<List<Message>> {
        let (event_type, job_id) = (trimmed(query.event_type), trimmed(query.job_id));
        let mut filter =
            MessageFilter { tenant_id: caller.reach()?, row: None, event_type, job_id };
        self.browse(move |gateway, tx| {
            let ids = &gateway.ids;
            // A message without a job id has its own id for one, which is not stored twice.
            if let Some(id) = filter.job_id.as_deref().and_then(|id| parse_message_id(ids, id))
                && tx.message(id)?.is_some_and(|message| message.content.job_id.is_none())
            {
                (filter.row, filter.job_id) = (Some(id.row), None);
            }
            let found = tx.list_messages(&filter, page.deciphered(ids)?)?;
            let shown = found.items.into_iter().map(|message| show(ids, message));
            Ok(List::enciphered(ids, shown.collect::<Result<_>>()?, found.next))
        })
        .await
    }

    pub async fn message(&self, caller: Caller, id: String) -> Result<Message> {
        self.browse(move |gateway, tx| {
            let message = find(tx, &gateway.ids, &caller, &id)?;
            let deliveries = show_deliveries(
                tx,
                &gateway.ids,
                tx.deliveries_of(&[Origin::Message(message.id.row)])?,
            )?;
            Ok(Message { deliveries: Some(deliveries), ..show(&gateway.ids, message)? })
        })
        .await
    }

    /// With its deliveries, their attempts and their dead letters.
    pub async fn erase_message(&self, caller: Caller, id: String) -> Result<()> {
        self.change(move |gateway, tx, news| {
            let message = find(tx, &gateway.ids, &caller, &id)?;
            news.extend(
                tx.erase(&[Origin::Message(message.id.row)])?.into_iter().map(News::LaneChanged),
            );
            Ok(())
        })
        .await
    }
}

fn find(tx: &Tx, ids: &IdKey, caller: &Caller, id: &str) -> Result<store::Message> {
    let message = parse_message_id(ids, id).map(|id| tx.message(id)).transpose()?.flatten();
    caller.pick("message", message, |message| (&message.tenant_id, false))
}

fn show(ids: &IdKey, message: store::Message) -> Result<Message> {
    let (id, content) = (message_id(ids, message.id), &message.content);
    Ok(Message {
        tenant_id: message.tenant_id.to_string(),
        event_type: content.event_type.clone(),
        job_id: content.job_id.clone().unwrap_or_else(|| id.clone()),
        timestamp: Time(message.timestamp()),
        ordering_key: content.ordering_key.clone(),
        deliver_at: content.deliver_at.map(Time),
        created_at: Time(message.created_at),
        data: serde_json::from_slice(&content.data)?,
        deliveries: None,
        id,
    })
}
