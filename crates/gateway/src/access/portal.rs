//! What a portal's user does not see, even in their own tenant. They are somebody's customer,
//! while received events are the operator's, and Hookgate's own events tell of every tenant.

use hookgate_store::{Delivery, EndpointRecord, Hidden};

use super::Caller;
use crate::{
    Gateway, Result,
    endpoint::{Settings, is_own_event},
};

pub(crate) fn is_private_endpoint(endpoint: &EndpointRecord) -> bool {
    endpoint.source.is_some()
        || Settings::of(endpoint).ok().is_none_or(|settings| settings.asks_for_own_events())
}

/// Its type counts too, since the endpoint may have stopped asking for it.
pub(crate) fn is_private_delivery(delivery: &Delivery, endpoint: &EndpointRecord) -> bool {
    is_private_endpoint(endpoint) || delivery.event_type.as_deref().is_some_and(is_own_event)
}

impl Gateway {
    /// The same, for a list.
    pub(crate) async fn hidden_from(&self, caller: &Caller) -> Result<Option<Hidden>> {
        if !caller.is_portal() {
            return Ok(None);
        }
        let tenant_id = caller.tenant(None)?;
        let found = self.store.browse(move |tx| tx.endpoints_that(&tenant_id, is_private_endpoint));
        Ok(Some(Hidden { endpoints: found.await? }))
    }
}
