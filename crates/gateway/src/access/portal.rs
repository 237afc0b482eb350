//! What a portal's user does not see, even in their own tenant. They are somebody's customer,
//! while received events and Hookgate's own events are the operator's.

use hookgate_store::EndpointRecord;

use super::Caller;
use crate::{Gateway, Result, endpoint::Settings};

pub(crate) fn is_private_endpoint(endpoint: &EndpointRecord) -> bool {
    endpoint.source.is_some()
        || Settings::of(endpoint).ok().is_none_or(|settings| settings.asks_for_own_events())
}

impl Gateway {
    /// The rows of the endpoints that a list leaves out, with all that went to them.
    pub(crate) async fn hidden_from(&self, caller: &Caller) -> Result<Option<Vec<i64>>> {
        if !caller.is_portal() {
            return Ok(None);
        }
        let tenant_id = caller.tenant(None)?;
        let found = self.store.browse(move |tx| tx.endpoints_that(&tenant_id, is_private_endpoint));
        Ok(Some(found.await?))
    }
}
