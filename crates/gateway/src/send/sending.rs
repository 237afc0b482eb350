//! The steps of an attempt are taken here, in order.

use std::{sync::Arc, time::Duration};

use hookgate_store::{Id, Job, NodeSettings, Origin, Payload, Status, Store, Tx, now};
use hookgate_webhook::{Outgoing, Sender};

use super::{
    endpoint::LiveEndpoint,
    record::{Finished, Posted, record},
    render,
};
use crate::{
    complaints::Complaints, config::Config, error::Result, inbound::raw_query, vault::Vault,
};

/// What all attempts of this node share.
pub(crate) struct Sending {
    store: Store,
    sender: Sender,
    config: Arc<Config>,
    vault: Arc<Vault>,
    complaints: Complaints,
    /// The number under which the store keeps this node's header prefix and user agent.
    node_settings: i64,
}

enum Stored {
    Found(Payload),
    /// The delivery still waits for it.
    Lost,
    /// The delivery has been erased or ended since its job was read.
    NotNeeded,
}

impl Sending {
    pub async fn new(
        store: Store,
        sender: Sender,
        config: Arc<Config>,
        vault: Arc<Vault>,
        complaints: Complaints,
    ) -> Result<Self> {
        let settings = NodeSettings {
            header_prefix: config.header_prefix.to_string(),
            user_agent: Outgoing::USER_AGENT.into(),
        };
        let node_settings = store.write(move |tx| tx.save_node_settings(&settings)).await?;
        Ok(Self { store, sender, config, vault, complaints, node_settings })
    }

    /// Makes the job's attempt, and reads its payload first if the job does not carry it. The
    /// result is `None` if there is nothing to record, and the lane then reads its queue again.
    pub async fn attempt_job(&self, endpoint: &LiveEndpoint, job: &mut Job) -> Option<Finished> {
        let (delivery, origin) = (job.delivery, job.origin);
        let payload = match job.payload.take() {
            Some(payload) => payload,
            None => match self.store.look_up(move |tx| stored(tx, delivery, origin)).await {
                Ok(Stored::Found(payload)) => payload,
                Ok(Stored::Lost) => return Some(Finished::payload_lost(now())),
                Ok(Stored::NotNeeded) => return None,
                Err(error) => {
                    self.complaints.complain("cannot read a payload", error);
                    return None;
                }
            },
        };
        let delivery_id = self.vault.ids.show_delivery(delivery, job.given_id.as_deref());
        Some(self.attempt(endpoint, &delivery_id, &payload).await)
    }

    pub async fn attempt(
        &self,
        endpoint: &LiveEndpoint,
        delivery_id: &str,
        payload: &Payload,
    ) -> Finished {
        let (ids, started_at) = (&self.vault.ids, now());
        let query = self.forwarded_query(endpoint, payload);
        let forwarded_query = query.as_deref();

        let body = render::body(ids, endpoint.request.layout, delivery_id, payload);
        let request =
            endpoint.request.request(ids, delivery_id, payload, forwarded_query, started_at);
        let outgoing = request
            .with_body(body, &self.config.header_prefix)
            .tenant(&endpoint.tenant_id)
            .timeout(Duration::from_secs_f64(endpoint.settings.timeout_seconds));
        let reply = self.sender.attempt(&endpoint.egress, outgoing).await;

        let node_settings = self.node_settings;
        let posted = Posted { endpoint, payload, forwarded_query, node_settings, started_at };
        record(posted, reply, &self.vault.data_key)
    }

    fn forwarded_query(&self, endpoint: &LiveEndpoint, payload: &Payload) -> Option<String> {
        let Payload::Event(event) = payload else { return None };
        let read =
            endpoint.request.forward_query.then(|| raw_query(event, &self.vault.data_key))?;
        read.inspect_err(|error| self.complaints.complain("cannot read an event's query", error))
            .ok()?
    }
}

fn stored(tx: &Tx, delivery: Id, origin: Origin) -> Result<Stored> {
    Ok(match tx.payloads(&[origin])?.remove(&origin) {
        Some(payload) => Stored::Found(payload),
        None => match tx.delivery(delivery)?.map(|delivery| delivery.status) {
            Some(Status::Pending) => Stored::Lost,
            _ => Stored::NotNeeded,
        },
    })
}
