//! Messages from the API: checking them, and telling the caller their ids.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_store::{Content, Id, IdKey, NewMessage, Origin, Published, Tx};

use super::{Intake, commit::Place};
use crate::{Caller, Error, Result, Time, message_ids::message_id, vault::key_digest, work_on};

/// Deliveries whose ids are read back in one transaction.
const READ_AT_ONCE: usize = 2000;

#[derive(Debug)]
pub struct MessageInput {
    pub event_type: String,
    /// JSON.
    pub data: Bytes,
    pub job_id: Option<String>,
    pub timestamp: Option<Time>,
    pub ordering_key: Option<String>,
    pub deliver_at: Option<Time>,
    pub idempotency_key: Option<String>,
    pub tenant_id: Option<String>,
}

pub struct Accepted {
    pub id: String,
    pub deliveries: Vec<AcceptedDelivery>,
}

pub struct AcceptedDelivery {
    pub id: String,
    pub endpoint_id: Arc<str>,
}

impl AcceptedDelivery {
    pub(crate) fn new(ids: &IdKey, id: Id, endpoint_id: Arc<str>) -> Self {
        Self { id: ids.show(id), endpoint_id }
    }
}

impl Intake {
    /// Returns once the message and its deliveries are on disk.
    pub async fn publish(&self, caller: &Caller, input: MessageInput) -> Result<Accepted> {
        let message = work_on(input.data.len(), || self.checked(caller, input))?;
        Ok(self.accept(vec![message], |error, _| error).await?.remove(0))
    }

    /// All or none.
    pub async fn publish_batch(
        &self,
        caller: &Caller,
        inputs: Vec<MessageInput>,
    ) -> Result<Vec<Accepted>> {
        let limit = self.config.limits.batch_messages;
        if inputs.len() > limit {
            let problem =
                format_args!("holds {} messages, over the limit of {limit}", inputs.len());
            return Err(Error::invalid("messages", problem).with_code("limit_exceeded"));
        }
        let place = |error: Error, index: usize| error.within(&format!("messages[{index}]"));
        let check =
            |(index, input)| self.checked(caller, input).map_err(|error| place(error, index));
        let bytes = inputs.iter().map(|input| input.data.len()).sum();
        let messages =
            work_on(bytes, || inputs.into_iter().enumerate().map(check).collect::<Result<_>>());
        self.accept(messages?, place).await
    }

    fn checked(&self, caller: &Caller, input: MessageInput) -> Result<NewMessage> {
        let limits = &self.config.limits;
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let key = limits.optional_name("idempotency_key", input.idempotency_key.as_deref())?;
        let content = Content {
            event_type: limits.published_type(&input.event_type)?,
            job_id: limits.optional_name("job_id", input.job_id.as_deref())?,
            occurred_at: input.timestamp.map(|time| time.0),
            ordering_key: limits.optional_name("ordering_key", input.ordering_key.as_deref())?,
            deliver_at: input.deliver_at.map(|time| time.0),
            outboxed_at: None,
            data: input.data,
            envelope: None,
        };
        let idempotency_key = key.map(|key| key_digest(&tenant_id, &key));
        Ok(NewMessage { idempotency_key, ..NewMessage::new(tenant_id, content) })
    }

    async fn accept(&self, messages: Vec<NewMessage>, place: Place) -> Result<Vec<Accepted>> {
        let published = self.commit_messages(messages, self.config.limits.fan_out, place).await?;
        if published.iter().all(|it| it.deliveries.len() == it.targets) {
            return Ok(published.into_iter().map(|it| accepted(&self.vault.ids, it)).collect());
        }
        // Boxed, so that the usual request does not carry this path's state around.
        Box::pin(self.read_back(published)).await
    }

    /// The commit gave no ids for the deliveries of a repeat or a fan-out. They are read from the
    /// store, once they are there.
    async fn read_back(&self, published: Vec<Published>) -> Result<Vec<Accepted>> {
        let (mut answers, mut rest) = (Vec::new(), published.into_iter().peekable());
        while rest.peek().is_some() {
            let mut deliveries = 0;
            let part: Arc<[_]> = std::iter::from_fn(|| {
                rest.next_if(|_| deliveries < READ_AT_ONCE).inspect(|it| deliveries += it.targets)
            })
            .collect();
            let ids = self.vault.ids.clone();
            answers.extend(self.wait_for(move |tx| read_if_written(tx, &ids, &part)).await?);
        }
        Ok(answers)
    }
}

fn read_if_written(tx: &Tx, ids: &IdKey, part: &[Published]) -> Result<Option<Vec<Accepted>>> {
    let origins = Vec::from_iter(part.iter().map(|message| Origin::Message(message.id.row)));
    if !tx.unexpanded(&origins)?.is_empty() {
        return Ok(None);
    }
    let read = |message: &Published| {
        let deliveries = tx.first_deliveries(message.id, message.targets)?;
        Ok(accepted(ids, Published { deliveries, ..*message }))
    };
    part.iter().map(read).collect::<Result<_>>().map(Some)
}

fn accepted(ids: &IdKey, Published { id, deliveries, .. }: Published) -> Accepted {
    let show = |(id, endpoint_id)| AcceptedDelivery::new(ids, id, endpoint_id);
    Accepted { id: message_id(ids, id), deliveries: deliveries.into_iter().map(show).collect() }
}
