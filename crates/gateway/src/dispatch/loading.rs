//! A *load* reads an endpoint's settings and its next jobs from the store, for its lane. Both come
//! from one snapshot, so that they agree with each other.

use std::sync::Arc;

use hookgate_store::{Health, IdKey, LaneLoad, Millis, Tx};

use crate::{EndpointKind, config::Config, error::Result, send::LiveEndpoint, vault::MasterKey};

pub(crate) struct LoadRequest {
    pub endpoint: i64,
    /// Kept if the tenant's version has not changed.
    pub current: Option<Arc<LiveEndpoint>>,
    pub known: Vec<i64>,
    pub limit: usize,
    pub payload_bytes: usize,
}

pub(crate) struct Loaded {
    /// `None` once it is erased.
    pub endpoint: Option<(Arc<LiveEndpoint>, Health)>,
    pub found: LaneLoad,
}

impl LoadRequest {
    pub fn read(
        self,
        tx: &Tx,
        config: &Config,
        master_key: &MasterKey,
        ids: &IdKey,
        now: Millis,
    ) -> Result<Loaded> {
        let Some((tenant, record)) = tx.lane_settings(self.endpoint)? else {
            return Ok(Loaded { endpoint: None, found: LaneLoad::default() });
        };
        let endpoint = match self.current.filter(|current| current.tenant_version == tenant.version)
        {
            Some(current) => current,
            None => {
                let mut endpoint =
                    LiveEndpoint::new(tx, config, master_key, ids, &tenant, &record)?;
                // A task is putting its queue in order.
                endpoint.settings.paused |= tx.is_lane_held(self.endpoint)?;
                // Its workers take its deliveries, so its lane never sends.
                endpoint.settings.paused |= endpoint.settings.kind == EndpointKind::Poll;
                endpoint.into()
            }
        };
        let limit = if endpoint.active && !endpoint.settings.paused { self.limit } else { 0 };
        let mut found = tx.load_lane(self.endpoint, &self.known, limit, now)?;
        // Behind an open breaker they would only take up memory.
        if record.health.failures < config.limits.breaker_failures {
            tx.preload(&mut found.jobs, self.payload_bytes)?;
        }
        Ok(Loaded { endpoint: Some((endpoint, record.health)), found })
    }
}
