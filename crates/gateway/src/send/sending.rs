//! The steps of an attempt are taken here, in order.

use std::sync::Arc;

use bytes::Bytes;
use hookgate_store::{Id, Job, NodeSettings, Origin, Payload, Status, Store, Tx, now};
use hookgate_webhook::{Outgoing, Sender};
use http::{HeaderValue, header::AUTHORIZATION};

use super::{
    endpoint::LiveEndpoint,
    history::KeptRequest,
    record::{AttemptContext, Finished, PAYLOAD_LOST, record},
    render,
    request::Request,
    tokens::{NoToken, Tokens},
};
use crate::{
    OAuth2,
    complaints::Complaints,
    config::Config,
    endpoint::is_own_event,
    error::Result,
    inbound::raw_query,
    traces::TRACEPARENT,
    transform::{Failure, Script, Transformer, Webhook},
    vault::Vault,
};

/// What all attempts of this node share.
pub(crate) struct Sending {
    store: Store,
    sender: Sender,
    config: Arc<Config>,
    vault: Arc<Vault>,
    complaints: Complaints,
    pub transformer: Arc<Transformer>,
    tokens: Tokens,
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
        let (transformer, tokens) =
            (Transformer::new(config.limits, complaints.clone()), Tokens::default());
        Ok(Self { store, sender, config, vault, complaints, transformer, tokens, node_settings })
    }

    pub fn drop_unused(&self) {
        self.transformer.drop_unused();
        self.tokens.drop_unused();
    }

    /// Makes the job's attempt, and reads its payload first if the job does not carry it. The
    /// result is `None` if there is nothing to record, and the lane then reads its queue again.
    pub async fn attempt_job(&self, endpoint: &LiveEndpoint, job: &mut Job) -> Option<Finished> {
        let (delivery, origin) = (job.delivery, job.origin);
        let payload = match job.payload.take() {
            Some(payload) => payload,
            None => match self.store.look_up(move |tx| stored(tx, delivery, origin)).await {
                Ok(Stored::Found(payload)) => payload,
                Ok(Stored::Lost) => return Some(Finished::unsent(PAYLOAD_LOST, now())),
                Ok(Stored::NotNeeded) => return None,
                Err(error) => {
                    self.complaints.complain("cannot read a payload", error);
                    return None;
                }
            },
        };
        let delivery_id = self.vault.ids.show_delivery(delivery, job.given_id.as_deref());
        self.attempt(endpoint, &delivery_id, &payload).await
    }

    /// `None` for a poll endpoint, and if the endpoint's transformation did not get its turn in time.
    pub async fn attempt(
        &self,
        endpoint: &LiveEndpoint,
        delivery_id: &str,
        payload: &Payload,
    ) -> Option<Finished> {
        let (ids, started_at, settings) = (&self.vault.ids, now(), endpoint.request.as_ref()?);
        let query = self.forwarded_query(endpoint, payload);
        let forwarded_query = query.as_deref();
        let mut request = settings.request(ids, delivery_id, payload, forwarded_query, started_at);
        let traces = self.config.traces.as_ref();
        let span = traces.map(|traces| Box::new(traces.attempt(endpoint, delivery_id, payload)));
        let traceparent = span.as_ref().and_then(|it| it.passed_on(endpoint)?.try_into().ok());
        let context = AttemptContext {
            endpoint,
            forwarded_query,
            traceparent: traceparent.as_ref(),
            node_settings: self.node_settings,
            started_at,
        };

        // The rarer ways are boxed, so that the usual attempt does not carry their state around.
        let finished = match &endpoint.script {
            Some(script) => {
                Box::pin(self.transform_and_post(context, script, &mut request, payload)).await
            }
            None => {
                let body = render::body(ids, settings.layout, delivery_id, payload);
                Some(self.authenticate_and_post(context, &mut request, body).await)
            }
        };
        if let Some(span) = span {
            let record = finished.as_ref().map(|finished| &finished.record);
            span.end_attempt(&request.method, request.destination.url(), record);
        }
        let finished = finished?;
        let Payload::Message(message) = payload else { return Some(finished) };
        Some(Finished {
            is_own_event: is_own_event(&message.content.event_type),
            message_uid: message.content.extras.as_ref().and_then(|extras| extras.uid.clone()),
            ..finished
        })
    }

    async fn transform_and_post(
        &self,
        context: AttemptContext<'_>,
        script: &Arc<Script>,
        request: &mut Request<'_>,
        payload: &Payload,
    ) -> Option<Finished> {
        let AttemptContext { endpoint, started_at, .. } = context;
        let failed = |problem: String, url| {
            let shown = Webhook::new(payload, url).unquoted(script, &problem);
            let mut finished =
                Finished::unsent(format!("The transformation failed: {shown}"), started_at);
            // This is stored sealed.
            if shown != problem {
                finished.record.response = endpoint.redactor.apply(problem.into());
            }
            Some(finished)
        };
        let url = request.destination.url().to_owned();
        let webhook = Webhook::new(payload, &url);
        let webhook = match self.transformer.transform(&endpoint.tenant_id, script, webhook).await {
            Ok(Some(webhook)) => webhook,
            Ok(None) => {
                return Some(Finished {
                    is_cancelled: true,
                    ..Finished::unsent("The transformation cancelled it", started_at)
                });
            }
            Err(Failure::Script(problem)) => return failed(problem, &url),
            Err(Failure::Busy) => return None,
        };
        let (prefix, body) = (&self.config.header_prefix, webhook.body.clone());
        let mut finished = match request.follow(&webhook, prefix) {
            Ok(true) => self.authenticate_and_post(context, request, body).await,
            Ok(false) => self.post(context, request, body, false).await,
            Err(problem) => return failed(problem, &url),
        };
        let kept =
            KeptRequest::of(request, &webhook.body, context.forwarded_query.is_some(), prefix);
        finished.record.request = self.vault.data_key.seal(&endpoint.tenant_id, &kept).ok();
        Some(finished)
    }

    async fn authenticate_and_post(
        &self,
        context: AttemptContext<'_>,
        request: &mut Request<'_>,
        body: Bytes,
    ) -> Finished {
        match &context.endpoint.oauth2 {
            Some(client) => Box::pin(self.post_with_token(context, client, request, body)).await,
            None => self.post(context, request, body, true).await,
        }
    }

    /// A token can be revoked before its time, so after a 401 a new one is tried once.
    async fn post_with_token(
        &self,
        context: AttemptContext<'_>,
        client: &OAuth2,
        request: &mut Request<'_>,
        body: Bytes,
    ) -> Finished {
        let mut refused: Option<HeaderValue> = None;
        loop {
            let value = match self
                .tokens
                .get(&self.sender, context.endpoint, client, refused.as_ref())
                .await
            {
                Ok(value) => value,
                Err(NoToken { outcome, error }) => {
                    let mut finished = Finished {
                        outcome,
                        concerns_endpoint: true,
                        ..Finished::unsent(error, context.started_at)
                    };
                    finished.record.duration_ms = now() - context.started_at;
                    return finished;
                }
            };
            request.headers.to_mut().insert(AUTHORIZATION, value.clone());
            let finished = self.post(context, request, body.clone(), true).await;
            if finished.record.http_status != Some(401) || refused.replace(value).is_some() {
                return finished;
            }
        }
    }

    /// The endpoint's certificate and its roots are only for its own origin.
    async fn post(
        &self,
        context: AttemptContext<'_>,
        request: &mut Request<'_>,
        body: Bytes,
        is_at_home: bool,
    ) -> Finished {
        let endpoint = context.endpoint;
        if let Some(traceparent) = context.traceparent {
            request.headers.to_mut().insert(TRACEPARENT, traceparent.clone());
        }
        let outgoing = request
            .with_body(body, &self.config.header_prefix)
            .tls(endpoint.tls.as_ref().filter(|_| is_at_home))
            .tenant(&endpoint.tenant_id)
            .timeout(endpoint.timeout());
        let reply = self.sender.attempt(&endpoint.egress, outgoing).await;
        record(context, request, reply, &self.vault.data_key)
    }

    fn forwarded_query(&self, endpoint: &LiveEndpoint, payload: &Payload) -> Option<String> {
        let Payload::Event(event) = payload else { return None };
        let read =
            endpoint.settings.forward_query.then(|| raw_query(event, &self.vault.data_key))?;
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
