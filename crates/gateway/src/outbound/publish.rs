//! Accepting messages.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use hookgate_store::{Activity, Content, Id, IdKey, NewMessage, Published, Refusal};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::message_id;
use crate::{
    Caller, Error, Gateway, Result, Time,
    endpoint::{Routes, is_own_event},
    tenants,
    vault::key_digest,
    work_on,
};

/// How long a batch is matched before other tasks get the thread. One message can cost anything
/// from a microsecond to many milliseconds, so a count would not do.
const TURN: Duration = Duration::from_millis(1);

/// Tenants, each with a version that it had after the request began.
type Versions = HashMap<Arc<str>, i64>;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageInput {
    #[schema(example = "invoice.paid")]
    event_type: String,
    /// Any JSON. It is delivered byte for byte.
    #[serde(deserialize_with = "raw_json")]
    #[schema(value_type = Value)]
    data: Bytes,
    /// The message's id when absent.
    job_id: Option<String>,
    /// When the event happened; now when absent.
    timestamp: Option<Time>,
    /// An `ordered` endpoint gets the messages of one key one at a time.
    ordering_key: Option<String>,
    /// No attempt is made before this.
    deliver_at: Option<Time>,
    /// For one message, the same as the `Idempotency-Key` header.
    pub idempotency_key: Option<String>,
    tenant_id: Option<String>,
}

fn raw_json<'de, D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
    <&RawValue>::deserialize(from).map(|json| Bytes::copy_from_slice(json.get().as_bytes()))
}

#[derive(Serialize, ToSchema)]
pub struct Accepted {
    id: String,
    deliveries: Vec<AcceptedDelivery>,
}

#[derive(Serialize, ToSchema)]
pub struct AcceptedDelivery {
    id: String,
    #[schema(value_type = String)]
    endpoint_id: Arc<str>,
}

impl AcceptedDelivery {
    pub(crate) fn new(ids: &IdKey, id: Id, endpoint_id: Arc<str>) -> Self {
        Self { id: ids.show(id), endpoint_id }
    }
}

impl Gateway {
    /// Returns once the message and its deliveries are on disk.
    pub async fn publish(&self, caller: &Caller, input: MessageInput) -> Result<Accepted> {
        let message = self.checked(caller, input)?;
        Ok(self.store_all(vec![message], |error, _| error).await?.remove(0))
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
        self.store_all(inputs.into_iter().enumerate().map(check).collect::<Result<_>>()?, place)
            .await
    }

    pub(crate) fn published_type(&self, text: &str) -> Result<String> {
        let event_type = self.config.limits.event_type("event_type", text)?;
        if is_own_event(&event_type) {
            return Err(Error::invalid(
                "event_type",
                "names under hookgate. are reserved for Hookgate's own events",
            ));
        }
        Ok(event_type)
    }

    fn checked(&self, caller: &Caller, input: MessageInput) -> Result<NewMessage> {
        let limits = &self.config.limits;
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?;
        let key = limits.optional_name("idempotency_key", input.idempotency_key.as_deref())?;
        let content = Content {
            event_type: self.published_type(&input.event_type)?,
            job_id: limits.optional_name("job_id", input.job_id.as_deref())?,
            occurred_at: input.timestamp.map(|time| time.0),
            ordering_key: limits.optional_name("ordering_key", input.ordering_key.as_deref())?,
            deliver_at: input.deliver_at.map(|time| time.0),
            outboxed_at: None,
            data: input.data,
        };
        let idempotency_key = key.map(|key| key_digest(&tenant_id, &key));
        Ok(NewMessage {
            tenant_id,
            matched_at: None,
            idempotency_key,
            content: content.into(),
            targets: Vec::new(),
        })
    }

    async fn store_all(
        &self,
        messages: Vec<NewMessage>,
        place: fn(Error, usize) -> Error,
    ) -> Result<Vec<Accepted>> {
        let mut current = Versions::new();
        let published = loop {
            let Some(matched) = self.match_all(messages.clone(), &current, place).await? else {
                if messages.iter().all(|message| current.contains_key(&message.tenant_id)) {
                    return Err(too_many_deliveries(self.config.limits.fan_out));
                }
                // Cached routes may count endpoints that are gone, and no commit will say so.
                current = self.versions(&messages).await?;
                continue;
            };
            match self.committer.publish(matched).await? {
                Ok(published) => break published,
                Err(Refusal::Stale(tenants)) => current.extend(tenants),
                Err(Refusal::KeyReused(index)) => {
                    let detail =
                        "idempotency_key: was already used for a message with other content";
                    let error = Error::conflict("idempotency_key_reused", detail);
                    return Err(place(
                        Error { field: Some("idempotency_key".into()), ..error },
                        index,
                    ));
                }
                Err(Refusal::NoTenant | Refusal::NonceReused) => {
                    return Err(Error::not_found("tenant"));
                }
            }
        };
        messages
            .iter()
            .zip(&published)
            .for_each(|(message, published)| self.count_published(&message.tenant_id, published));
        let accepted = |Published { id, deliveries, .. }| Accepted {
            id: message_id(&self.ids, id),
            deliveries: deliveries
                .into_iter()
                .map(|(id, endpoint_id)| AcceptedDelivery::new(&self.ids, id, endpoint_id))
                .collect(),
        };
        Ok(published.into_iter().map(accepted).collect())
    }

    /// `None` as soon as they pass the limit on deliveries.
    async fn match_all(
        &self,
        mut messages: Vec<NewMessage>,
        current: &Versions,
        place: fn(Error, usize) -> Error,
    ) -> Result<Option<Vec<NewMessage>>> {
        let (mut deliveries, mut turn_began) = (0, Instant::now());
        for (index, message) in messages.iter_mut().enumerate() {
            if index > 0 && turn_began.elapsed() > TURN {
                tokio::task::yield_now().await;
                turn_began = Instant::now();
            }
            let version = current.get(&message.tenant_id).copied();
            self.match_routes(message, version).await.map_err(|error| place(error, index))?;
            deliveries += message.targets.len();
            if deliveries > self.config.limits.fan_out {
                return Ok(None);
            }
        }
        Ok(Some(messages))
    }

    async fn versions(&self, messages: &[NewMessage]) -> Result<Versions> {
        let ids: HashSet<_> = messages.iter().map(|message| message.tenant_id.clone()).collect();
        self.browse(move |_, tx| {
            ids.into_iter()
                .map(|id| Ok((id.clone(), tenants::existing(tx, &id)?.version)))
                .collect()
        })
        .await
    }

    /// Routes at least as new as `current` know every change made before this request began, so
    /// they need no check. A tenant that changes without pause can therefore still publish.
    async fn match_routes(&self, message: &mut NewMessage, current: Option<i64>) -> Result<()> {
        let is_current =
            move |routes: &Routes| current.is_none_or(|version| routes.version >= version);
        let routes = self
            .routes
            .get(&self.store, &message.tenant_id, is_current, |tx, id| Routes::load(tx, id, None));
        let routes = routes.await?.ok_or_else(|| Error::not_found("tenant"))?;
        message.matched_at = current.is_none().then_some(routes.version);
        let Content { event_type, data, .. } = &*message.content;
        message.targets = work_on(data.len(), || routes.targets(Some(event_type), data));
        Ok(())
    }

    pub(crate) fn count_published(&self, tenant_id: &Arc<str>, published: &Published) {
        if !published.repeat {
            self.metrics.messages.inc();
            self.journal.count(tenant_id, Activity { published: 1, ..Activity::default() });
        }
    }
}

fn too_many_deliveries(limit: usize) -> Error {
    let problem = format_args!(
        "would make more deliveries than the limit of {limit} (--max-fan-out): send fewer messages at once"
    );
    Error::invalid("body", problem).with_code("limit_exceeded")
}
