//! A test sends a sample event to an endpoint at once, without the queue.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_store::{AttemptRecord, Content, Id, Message, Payload, Tx, now};
use hookgate_webhook::Outcome;
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::{
    endpoint::LiveEndpoint,
    history::{Attempt, History},
    sending::Sending,
};
use crate::{
    access::Caller,
    audit::{self, Deed, Fields},
    catalogue::example_for,
    config::Config,
    database::Database,
    endpoint::{EndpointKind, find, sees_scripts},
    error::{Error, Result},
    news::News,
    tenants,
    transform::Failure,
    vault::Vault,
};

const TESTS_AT_ONCE: usize = 32;
const TESTS_OF_A_TENANT: usize = TESTS_AT_ONCE / 4;

pub struct TestInput {
    pub event_type: Option<String>,
    pub data: Option<Box<RawValue>>,
}

#[derive(Clone)]
pub struct TestSends {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) sending: Arc<Sending>,
    /// The tenant of each test that is running.
    pub(crate) running: Arc<Mutex<Vec<Arc<str>>>>,
}

/// A test counts toward the limits for as long as this lives.
struct Slot<'a> {
    running: &'a Mutex<Vec<Arc<str>>>,
    tenant_id: &'a Arc<str>,
}

impl TestSends {
    /// Only the audit log keeps it. A success closes the breaker.
    pub async fn send(&self, caller: Caller, id: String, input: TestInput) -> Result<Attempt> {
        let content = Arc::new(self.content(&caller, input).await?);
        let (sees_urls, sees_scripts) = (caller.sees_urls(), sees_scripts(&self.config, &caller));
        let (endpoint, was_failing) = self.endpoint(caller.clone(), id).await?;
        let (tenant_id, row) = (endpoint.tenant_id.clone(), endpoint.row);
        let _slot = self.take_slot(&endpoint.tenant_id)?;

        let (owner, id) = (tenant_id.clone(), endpoint.endpoint_id.clone());
        let fields = Fields::default().with("event_type", &content.event_type);
        let record = move |tx: &Tx, _: &mut _| {
            audit::record(tx, &caller, Deed::new("endpoint.tested", &*owner, id).with(fields))
        };
        self.database.change(Some(&tenant_id), record).await?;
        let delivery = Id { row: 0, salt: fastrand::i64(..) };
        let message =
            Message { id: delivery, tenant_id: tenant_id.clone(), created_at: now(), content };
        let payload = Payload::Message(message.into());
        let delivery_id = self.vault.ids.show(delivery);
        let finished = self.sending.attempt(&endpoint, &delivery_id, &payload).await;
        let finished = finished.ok_or_else(|| match endpoint.settings.kind {
            EndpointKind::Poll => {
                Error::conflict("poll_endpoint", "A poll endpoint has no URL to send a test to.")
            }
            EndpointKind::Http => Failure::Busy.into_error("transform"),
        })?;
        if was_failing && endpoint.active && finished.outcome == Outcome::Delivered {
            self.reset_health(&tenant_id, row).await?;
        }

        // Round 0 is no round of a stored delivery, and makes the attempt a manual one.
        let record = AttemptRecord { round: 0, number: 1, ..finished.record };
        let vault = self.vault.clone();
        let show = self.database.browse(Some(&endpoint.tenant_id), move |tx| {
            let (vault, tenant_id, payload) = (&*vault, &*tenant_id, Some(&payload));
            let delivery_id = &delivery_id;
            History {
                vault,
                tenant_id,
                endpoint: row,
                delivery,
                delivery_id,
                payload,
                sees_urls,
                sees_scripts,
            }
            .attempts(tx, vec![record])
        });
        Ok(show.await?.attempts.remove(0))
    }

    async fn content(&self, caller: &Caller, input: TestInput) -> Result<Content> {
        let event_type = input.event_type.as_deref().unwrap_or("endpoint.test");
        let event_type = self.config.limits.published_type(event_type)?;
        let sample = Bytes::from_static(br#"{"test":true}"#);
        let (reader, name) = (caller.clone(), event_type.clone());
        let example = self.database.browse(None, move |tx| example_for(tx, &reader, &name));
        let data = if input.data.is_some() { input.data } else { example.await? };
        let data = data.map_or(sample, |data| data.get().to_owned().into());
        Ok(Content { event_type, data, ..Content::default() })
    }

    /// Also returns whether it has been failing.
    async fn endpoint(&self, caller: Caller, id: String) -> Result<(LiveEndpoint, bool)> {
        let (config, vault) = (self.config.clone(), self.vault.clone());
        self.database
            .browse(caller.turn().as_deref(), move |tx| {
                let record = find(tx, &caller, &id)?;
                let tenant = tenants::existing(tx, &record.tenant_id)?;
                let endpoint = LiveEndpoint::new(
                    tx,
                    &config,
                    &vault.master_key,
                    &vault.ids,
                    &tenant,
                    &record,
                )?;
                Ok((endpoint, record.health.failures > 0 || record.health.wait_until > Some(now())))
            })
            .await
    }

    async fn reset_health(&self, tenant_id: &str, endpoint: i64) -> Result<()> {
        self.database
            .change(Some(tenant_id), move |tx, news| {
                news.push(News::LaneChanged(endpoint));
                let mut records = tx.endpoints(&[endpoint])?;
                Ok(records.iter_mut().try_for_each(|record| tx.reset_health(record))?)
            })
            .await
    }

    fn take_slot<'a>(&'a self, tenant_id: &'a Arc<str>) -> Result<Slot<'a>> {
        let mut running = self.running.lock();
        let of_tenant = running.iter().filter(|id| *id == tenant_id).count();
        if of_tenant >= TESTS_OF_A_TENANT || running.len() >= TESTS_AT_ONCE {
            return Err(Error::overloaded(format!(
                "Too many tests are running: the limit is {TESTS_OF_A_TENANT} for a tenant, and {TESTS_AT_ONCE} in all."
            )));
        }
        running.push(tenant_id.clone());
        Ok(Slot { running: &self.running, tenant_id })
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut running = self.running.lock();
        if let Some(index) = running.iter().position(|id| id == self.tenant_id) {
            running.swap_remove(index);
        }
    }
}
