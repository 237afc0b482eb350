//! Shows an endpoint to a caller, without its secrets.

use std::collections::BTreeMap;

use hookgate_store::{EndpointRecord, Tx, now};
use hookgate_webhook::SigningKey;

use super::{
    health::{EndpointHealth, HeldKey, health},
    settings::{Sealed, Settings},
};
use crate::{access::Caller, config::Config, error::Result, time::Time, vault::Vault};

pub struct Endpoint {
    pub id: String,
    pub tenant_id: String,
    pub url: String,
    pub settings: Settings,
    pub active: bool,
    pub disabled_reason: Option<String>,
    pub source_id: Option<i64>,
    pub headers: BTreeMap<String, String>,
    pub has_credentials: bool,
    pub public_key: Option<String>,
    pub overlap_until: Option<Time>,
    pub health: EndpointHealth,
    pub created_at: Time,
    /// Known only when it has just been generated.
    pub secret: Option<String>,
}

impl Endpoint {
    pub(crate) fn show(
        tx: &Tx,
        config: &Config,
        vault: &Vault,
        caller: &Caller,
        record: EndpointRecord,
    ) -> Result<Self> {
        let (settings, sealed) = (Settings::of(&record)?, Sealed::of(&record, &vault.master_key)?);
        let held = match settings.ordered && record.active {
            true => HeldKey::of(tx, &vault.ids, record.row)?,
            false => None,
        };
        Ok(Self {
            health: health(&record, &settings, held, config.limits.breaker_failures),
            id: record.endpoint_id,
            tenant_id: record.tenant_id,
            url: sealed.shown_url(caller.sees_urls()),
            public_key: public_key(&settings, &sealed),
            settings,
            overlap_until: sealed.secrets.overlap_until(now()),
            active: record.active,
            disabled_reason: record.disabled_reason,
            source_id: record.source,
            headers: sealed.shown_headers(),
            has_credentials: sealed.credentials.is_some(),
            created_at: Time(record.created_at),
            secret: None,
        })
    }
}

/// Only an endpoint that signs with Ed25519 has one.
pub(super) fn public_key(settings: &Settings, sealed: &Sealed) -> Option<String> {
    SigningKey::new(settings.format, sealed.secrets.current()?).ok()?.public_key()
}
