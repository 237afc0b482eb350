//! Messages from the API: checking them, and telling the caller their ids.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_store::{Content, Extras, Id, IdKey, NewMessage, Origin, Published, Tx};

use super::{Intake, commit::Place};
use crate::{
    Caller, Error, Result, Time, Traces, ValidateMessages,
    endpoint::{find, must_be_active},
    input::uid,
    message_ids::message_id,
    vault::key_digest,
    work_on,
};

/// Deliveries whose ids are read back in one transaction.
const READ_AT_ONCE: usize = 2000;

/// What a message's `data` is.
#[derive(Debug, Default)]
pub enum Body {
    #[default]
    Json,
    /// Any text, which goes out under this type if the endpoint has no envelope.
    Text { content_type: Option<String> },
}

#[derive(Debug, Default)]
pub struct MessageInput {
    pub event_type: String,
    pub data: Bytes,
    pub body: Body,
    /// The publisher's own id for it, which is unique in its tenant.
    pub uid: Option<String>,
    pub channels: Vec<String>,
    pub tags: Vec<String>,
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
    pub created_at: Time,
    /// How it does not fit the catalogue.
    pub warnings: Vec<String>,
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
        let message = work_on(input.data.len(), || self.checked(caller, input, None))?;
        Ok(self.accept(vec![message], |error, _| error).await?.remove(0))
    }

    /// Like [`Self::publish`], for one endpoint alone, whatever that subscribes to.
    pub async fn publish_to(
        &self,
        caller: &Caller,
        endpoint_id: String,
        input: MessageInput,
    ) -> Result<Accepted> {
        let finder = caller.clone();
        let read = move |tx: &Tx| find(tx, &finder, &endpoint_id);
        let endpoint = self.database.browse(caller.turn().as_deref(), read).await?;
        must_be_active(&endpoint)?;
        if endpoint.source.is_some() {
            return Err(Error::conflict(
                "forwarding_endpoint",
                "A forwarding endpoint gets no messages.",
            ));
        }
        let message =
            work_on(input.data.len(), || self.checked(caller, input, Some(endpoint.row)))?;
        Ok(self.accept(vec![message], |error, _| error).await?.remove(0))
    }

    /// Whether any active endpoint subscribes to such a message.
    pub async fn has_subscriber(
        &self,
        caller: &Caller,
        event_type: &str,
        channels: Vec<String>,
    ) -> Result<bool> {
        let (tenant_id, limits) = (caller.tenant(None)?, &self.config.limits);
        let (event_type, channels) =
            (limits.published_type(event_type)?, limits.labels("channels", channels)?);
        let version = self.versions([tenant_id.clone()].into()).await?.remove(&tenant_id);
        Ok(self.routes_of(&tenant_id, version).await?.has_subscriber(&event_type, &channels))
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
            |(index, input)| self.checked(caller, input, None).map_err(|error| place(error, index));
        let bytes = inputs.iter().map(|input| input.data.len()).sum();
        let messages =
            work_on(bytes, || inputs.into_iter().enumerate().map(check).collect::<Result<_>>());
        self.accept(messages?, place).await
    }

    fn checked(
        &self,
        caller: &Caller,
        input: MessageInput,
        only_for: Option<i64>,
    ) -> Result<NewMessage> {
        let limits = &self.config.limits;
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let key = limits.optional_name("idempotency_key", input.idempotency_key.as_deref())?;
        let mut extras = Extras {
            uid: input.uid.map(|text| uid("uid", &text, "msg_")).transpose()?,
            channels: limits.labels("channels", input.channels)?,
            tags: limits.labels("tags", input.tags)?,
            only_for,
            ..Extras::default()
        };
        if let Body::Text { content_type } = input.body {
            if input.data.is_empty() {
                return Err(Error::invalid("data", "must not be empty"));
            }
            extras.is_text = serde_json::from_slice::<serde::de::IgnoredAny>(&input.data).is_err();
            extras.content_type = limits.optional_name("content_type", content_type.as_deref())?;
        }
        let content = Content {
            event_type: limits.published_type(&input.event_type)?,
            job_id: limits.optional_name("job_id", input.job_id.as_deref())?,
            occurred_at: input.timestamp.map(|time| time.0),
            ordering_key: limits.optional_name("ordering_key", input.ordering_key.as_deref())?,
            deliver_at: input.deliver_at.map(|time| time.0),
            outboxed_at: None,
            data: input.data,
            envelope: None,
            extras: extras.boxed(),
        };
        let idempotency_key = key.map(|key| key_digest(&tenant_id, &key));
        Ok(NewMessage::new(&self.vault.data_key.payloads, tenant_id, content)
            .keyed(idempotency_key))
    }

    async fn accept(&self, messages: Vec<NewMessage>, place: Place) -> Result<Vec<Accepted>> {
        match (self.config.validate_messages, &self.config.traces) {
            (ValidateMessages::Off, None) => self.store(messages, place).await,
            (_, None) => Box::pin(self.validate_and_store(messages, place)).await,
            (_, Some(traces)) => Box::pin(self.accept_traced(messages, traces, place)).await,
        }
    }

    async fn accept_traced(
        &self,
        mut messages: Vec<NewMessage>,
        traces: &Traces,
        place: Place,
    ) -> Result<Vec<Accepted>> {
        let span = traces.commit(&mut messages);
        let accepted = self.validate_and_store(messages, place).await;
        span.end_commit(
            accepted.as_deref().map(|all| if let [only] = all { Some(&*only.id) } else { None }),
        );
        accepted
    }

    async fn validate_and_store(
        &self,
        messages: Vec<NewMessage>,
        place: Place,
    ) -> Result<Vec<Accepted>> {
        let mode = self.config.validate_messages;
        if mode == ValidateMessages::Off {
            return self.store(messages, place).await;
        }
        let mut warnings = Vec::new();
        for (index, new) in messages.iter().enumerate() {
            match self.validation.fault_of(&new.content).await? {
                // The schema may have been tightened since a retry's first request was accepted.
                Some(fault) if mode == ValidateMessages::Reject && !self.is_repeat(new).await? => {
                    return Err(place(fault, index));
                }
                fault => warnings.push(Vec::from_iter(fault.map(|fault| fault.detail))),
            }
            tokio::task::consume_budget().await;
        }
        let accepted = self.store(messages, place).await?.into_iter().zip(warnings);
        Ok(accepted.map(|(accepted, warnings)| Accepted { warnings, ..accepted }).collect())
    }

    async fn is_repeat(&self, new: &NewMessage) -> Result<bool> {
        let new = new.clone();
        self.database.look_up(move |tx| Ok(tx.knows_key_of(&new)?)).await
    }

    async fn store(&self, messages: Vec<NewMessage>, place: Place) -> Result<Vec<Accepted>> {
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

fn accepted(ids: &IdKey, Published { id, deliveries, created_at, .. }: Published) -> Accepted {
    let show = |(id, endpoint_id)| AcceptedDelivery::new(ids, id, endpoint_id);
    Accepted {
        id: message_id(ids, id),
        deliveries: deliveries.into_iter().map(show).collect(),
        created_at: Time(created_at),
        warnings: Vec::new(),
    }
}
