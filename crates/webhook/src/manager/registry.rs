//! Registrations by tenant, and the fan-out of an event to them.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::RwLock;
use serde::Serialize;

use super::{
    InvalidData, JobEvent, TenantContext, WebhookDelivery, WebhookPayload, WebhookRegistration,
    new_id,
};

/// A tenant tried to register an endpoint that belongs to another.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the registration belongs to the tenant {owner:?}, not to {caller:?}")]
pub struct TenantMismatch {
    owner: String,
    caller: String,
}

/// Holds each tenant's registrations and dispatches events to them. Every method takes `&self`, so
/// tasks can share one in an [`Arc`]. The [crate's documentation](crate) has an example.
#[derive(Debug)]
pub struct WebhookManager {
    by_tenant: RwLock<HashMap<String, Vec<Arc<WebhookRegistration>>>>,
    delivery: WebhookDelivery,
}

impl WebhookManager {
    /// A manager with no registrations.
    pub fn new(delivery: WebhookDelivery) -> Self {
        Self { by_tenant: RwLock::default(), delivery }
    }

    /// Stores `registration`. An earlier one of this tenant with the same id is deactivated.
    ///
    /// # Errors
    ///
    /// When it belongs to another tenant. Nothing is stored.
    pub fn register(
        &self,
        tenant: &TenantContext,
        registration: WebhookRegistration,
    ) -> Result<(), TenantMismatch> {
        let caller = tenant.tenant_id().to_owned();
        if registration.tenant_id() != caller {
            return Err(TenantMismatch { owner: registration.tenant_id().to_owned(), caller });
        }
        let mut by_tenant = self.by_tenant.write();
        let registrations = by_tenant.entry(caller).or_default();
        deactivate(registrations, registration.id());
        registrations.push(registration.into());
        Ok(())
    }

    /// Swaps in an inactive copy. Returns false if the tenant has no registration with this id.
    pub fn unregister(&self, tenant: &TenantContext, id: &str) -> bool {
        self.by_tenant.write().get_mut(tenant.tenant_id()).is_some_and(|all| deactivate(all, id))
    }

    /// The tenant's active registrations, oldest first.
    pub fn active_registrations(&self, tenant: &TenantContext) -> Vec<WebhookRegistration> {
        let active = self.select(tenant, WebhookRegistration::is_active);
        active.into_iter().map(Arc::unwrap_or_clone).collect()
    }

    /// Every registration that the tenant has had, active or not, oldest first.
    pub fn history(&self, tenant: &TenantContext) -> Vec<WebhookRegistration> {
        self.select(tenant, |_| true).into_iter().map(Arc::unwrap_or_clone).collect()
    }

    /// Delivers `event` to all of the tenant's active subscribers at once, each under a new
    /// delivery id, and returns how many succeeded. The others become dead letters.
    ///
    /// # Errors
    ///
    /// When the event's data cannot be encoded as JSON. Nothing is sent.
    pub async fn dispatch<T: Serialize>(
        &self,
        tenant: &TenantContext,
        event: &JobEvent<T>,
    ) -> Result<usize, InvalidData> {
        let payload = WebhookPayload::from_job_event(event, tenant.tenant_id())?;
        let subscribers = self.select(tenant, |registration| {
            registration.is_active() && registration.subscribes_to(payload.event_type())
        });
        let deliveries = subscribers.into_iter().map(|registration| {
            let payload = payload.clone().with_delivery_id(new_id());
            async move { self.delivery.deliver(&registration, &payload).await }
        });
        Ok(join_all(deliveries).await.into_iter().filter(|&delivered| delivered).count())
    }

    /// The delivery, which holds the dead letters of all tenants.
    pub fn delivery(&self) -> &WebhookDelivery {
        &self.delivery
    }

    fn select(
        &self,
        tenant: &TenantContext,
        wanted: impl Fn(&WebhookRegistration) -> bool,
    ) -> Vec<Arc<WebhookRegistration>> {
        let by_tenant = self.by_tenant.read();
        let all = by_tenant.get(tenant.tenant_id()).into_iter().flatten();
        all.filter(|registration| wanted(registration)).cloned().collect()
    }
}

/// Only the newest registration with an id can be active.
fn deactivate(registrations: &mut [Arc<WebhookRegistration>], id: &str) -> bool {
    let Some(newest) = registrations.iter_mut().rfind(|registration| registration.id() == id)
    else {
        return false;
    };
    *newest = newest.deactivate().into();
    true
}
