//! Sending a sample event now, past the queue.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_store::{Content, Id, Message, Payload, now};
use hookgate_webhook::Outcome;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{LiveEndpoint, find};
use crate::{
    Attempt, Caller, Error, Gateway, Result, dispatch::attempt_record, news::News, tenants,
};

const TESTS_AT_ONCE: usize = 32;
const TESTS_OF_A_TENANT: usize = TESTS_AT_ONCE / 4;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestInput {
    #[schema(default = "endpoint.test")]
    event_type: Option<String>,
    #[schema(value_type = Option<Value>)]
    data: Option<Box<RawValue>>,
}

/// The tenant of each test that is running.
#[derive(Default)]
pub(crate) struct TestSlots(Mutex<Vec<Arc<str>>>);

struct TestSlot<'a> {
    slots: &'a TestSlots,
    tenant_id: &'a Arc<str>,
}

impl TestSlots {
    fn take<'a>(&'a self, tenant_id: &'a Arc<str>) -> Result<TestSlot<'a>> {
        let mut running = self.0.lock();
        let of_tenant = running.iter().filter(|id| *id == tenant_id).count();
        if of_tenant >= TESTS_OF_A_TENANT || running.len() >= TESTS_AT_ONCE {
            return Err(Error::overloaded(format!(
                "Too many tests are running: the limit is {TESTS_OF_A_TENANT} for a tenant, and {TESTS_AT_ONCE} in all."
            )));
        }
        running.push(tenant_id.clone());
        Ok(TestSlot { slots: self, tenant_id })
    }
}

impl Drop for TestSlot<'_> {
    fn drop(&mut self) {
        let mut running = self.slots.0.lock();
        if let Some(index) = running.iter().position(|id| id == self.tenant_id) {
            running.swap_remove(index);
        }
    }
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
                    LiveEndpoint::new(
                        &gateway.config,
                        &gateway.master_key,
                        &gateway.ids,
                        &tenant,
                        &record,
                    )?,
                    record.health.failures > 0 || record.health.wait_until > Some(now()),
                ))
            })
            .await?;
        let _slot = self.test_slots.take(&endpoint.tenant_id)?;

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
        let location = attempt.location.clone();
        Ok(Attempt::new(attempt_record(attempt, started_at), location))
    }
}
