//! Sending a sample event now, past the queue.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_store::{Content, Id, Message, Payload, now};
use hookgate_webhook::Outcome;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{LiveEndpoint, find};
use crate::{
    Attempt, Caller, Error, Gateway, Result, cluster::News, dispatch::attempt_record, tenants,
};

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestInput {
    #[schema(default = "endpoint.test")]
    event_type: Option<String>,
    #[schema(value_type = Option<Value>)]
    data: Option<Box<RawValue>>,
}

impl Gateway {
    /// Nothing is stored, except that a success closes the breaker.
    pub async fn test_endpoint(
        &self,
        caller: Caller,
        id: String,
        input: TestInput,
    ) -> Result<Attempt> {
        let event_type =
            self.published_type(input.event_type.as_deref().unwrap_or("endpoint.test"))?;
        let data = input
            .data
            .map_or(Bytes::from_static(br#"{"test":true}"#), |data| data.get().to_owned().into());
        let (endpoint, was_failing) = self
            .browse(move |gateway, tx| {
                let record = find(tx, &caller, &id)?;
                let tenant = tenants::existing(tx, &record.tenant_id)?;
                Ok((
                    LiveEndpoint::new(&gateway.config, &gateway.master_key, &tenant, &record)?,
                    record.health.failures > 0,
                ))
            })
            .await?;
        let _slot = self
            .test_slots
            .try_acquire()
            .map_err(|_| Error::overloaded("Too many tests are running."))?;

        let (id, started_at) = (Id { row: 0, salt: fastrand::i64(..) }, now());
        let content = Arc::new(Content { event_type, data, ..Content::default() });
        let message =
            Message { id, tenant_id: endpoint.tenant_id.clone(), created_at: started_at, content };
        let attempt = endpoint.send(self, id, &Payload::Message(message.into()), started_at).await;

        if was_failing && endpoint.active && attempt.outcome == Outcome::Delivered {
            let row = endpoint.row;
            let reset = self.change(move |_, tx, news| {
                news.push(News::LaneChanged(row));
                Ok(tx
                    .endpoints(&[row])?
                    .iter_mut()
                    .try_for_each(|record| tx.reset_health(record))?)
            });
            reset.await?;
        }
        Ok(attempt_record(attempt, started_at).into())
    }
}
