//! The service that tries a script on a sample, and sends nothing.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use hookgate_store::{Content, Id, Message, Origin, Payload, Tx};

use super::{Failure, Script, Transformer, Webhook};
use crate::{
    Caller, Config, Error, Metadata, Result, TransformInput,
    database::Database,
    endpoint::{Sealed, check_may_transform, find},
    input::at_most,
    outbound::{find_delivery, find_message},
    vault::Vault,
};

const SAMPLE_URL: &str = "https://example.com/webhooks";

/// The sample is a stored delivery, a stored message, or else `event_type` and `payload`.
#[derive(Default)]
pub struct PreviewInput {
    pub transform: String,
    /// They stand in for the endpoint's.
    pub variables: Option<Metadata>,
    pub delivery_id: Option<String>,
    pub message_id: Option<String>,
    pub event_type: Option<String>,
    pub payload: Option<Bytes>,
    /// The script gets this endpoint's URL and variables.
    pub endpoint_id: Option<String>,
    pub url: Option<String>,
}

pub struct Preview {
    pub cancel: bool,
    pub method: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone)]
pub struct Previews {
    pub(crate) database: Database,
    pub(crate) config: Arc<Config>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) transformer: Arc<Transformer>,
}

impl Previews {
    pub async fn run(&self, caller: Caller, input: PreviewInput) -> Result<Preview> {
        check_may_transform(&self.config, &caller)?;
        at_most("transform", &input.transform, self.config.limits.transform_bytes)?;
        self.config.limits.endpoint_field("transform_variables", &input.variables)?;
        let (this, tenant_id) = (self.clone(), caller.tenant(None)?);
        let (script, webhook) = self
            .database
            .browse(Some(&tenant_id), move |tx| this.sample(tx, &caller, input))
            .await?;
        let url = webhook.url.clone();
        let changed = self.transformer.transform(&tenant_id, &script.into(), webhook).await;
        let Some(webhook) = changed.map_err(|failure| failure.into_error("transform"))? else {
            return Ok(Preview {
                cancel: true,
                method: "POST".into(),
                url,
                headers: BTreeMap::new(),
                body: String::new(),
            });
        };
        webhook
            .header_map(&self.config.header_prefix)
            .map_err(|it| Failure::Script(it).into_error("transform"))?;
        Ok(Preview {
            cancel: false,
            method: webhook.method.to_string(),
            url: webhook.url,
            headers: webhook.headers,
            body: String::from_utf8_lossy(&webhook.body).into(),
        })
    }

    fn sample(&self, tx: &Tx, caller: &Caller, input: PreviewInput) -> Result<(Script, Webhook)> {
        let ids = &self.vault.ids;
        let mut endpoint = input.endpoint_id.map(|id| find(tx, caller, id.trim())).transpose()?;
        let origin = match (input.delivery_id, input.message_id) {
            (Some(id), _) => {
                let (delivery, its_endpoint) = find_delivery(tx, ids, caller, &id)?;
                endpoint.get_or_insert(its_endpoint);
                Some(delivery.origin)
            }
            (None, Some(id)) => Some(Origin::Message(find_message(tx, ids, caller, &id)?.id.row)),
            (None, None) => None,
        };
        let payload = match origin {
            Some(origin) => tx
                .payloads(&[origin])?
                .remove(&origin)
                .ok_or_else(|| Error::not_found("payload"))?,
            None => {
                let event_type = input.event_type.unwrap_or("endpoint.test".into());
                let content = Content {
                    event_type,
                    data: input.payload.unwrap_or("{}".into()),
                    ..Content::default()
                };
                let message = Message {
                    id: Id::default(),
                    tenant_id: "".into(),
                    created_at: 0,
                    content: content.into(),
                };
                Payload::Message(message.into())
            }
        };
        let mut sealed = endpoint
            .map(|it| Sealed::of(&it, &self.vault.master_key))
            .transpose()?
            .unwrap_or_default();
        sealed
            .transform
            .apply(TransformInput { variables: input.variables, ..Default::default() })?;
        let url = input
            .url
            .or(Some(sealed.url).filter(|url| !url.is_empty()))
            .unwrap_or(SAMPLE_URL.into());
        let script =
            Script { endpoint: 0, code: input.transform, variables: sealed.transform.variables };
        Ok((script, Webhook::new(&payload, &url)))
    }
}
