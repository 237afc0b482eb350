//! Shows an endpoint to a caller, without its secrets.

use std::collections::BTreeMap;

use hookgate_store::{EndpointRecord, Tx, now};
use serde::{Deserialize, Serialize};

use super::{
    HIDDEN, OAuth2, ShownTls,
    health::{EndpointHealth, HeldKey, health},
    sees_scripts,
    settings::{Sealed, Settings},
};
use crate::{
    Transform, access::Caller, config::Config, error::Result, repeats::Outcome, time::Time,
    vault::Vault,
};

#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    pub id: String,
    pub lasting_id: String,
    pub uid: Option<String>,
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
    pub updated_at: Time,
    /// Of the page that follows it.
    pub cursor: String,
    /// Known only when it has just been generated.
    pub secret: Option<String>,
    /// A poll endpoint's, which is likewise known only then.
    pub token: Option<String>,
    /// Its code is masked for a caller who could not change it.
    pub transform: Transform,
    /// With its secret masked.
    pub oauth2: Option<OAuth2>,
    pub tls: Option<ShownTls>,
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
            lasting_id: record.aliases.lasting_id,
            uid: record.aliases.uid,
            tenant_id: record.tenant_id,
            url: sealed.shown_url(caller.sees_urls()),
            public_key: sealed.secrets.current().and_then(|secret| settings.public_key(secret)),
            settings,
            overlap_until: sealed.secrets.overlap_until(now()),
            active: record.active,
            disabled_reason: record.disabled_reason,
            source_id: record.source,
            headers: sealed.shown_headers(),
            has_credentials: sealed.credentials.is_some(),
            created_at: Time(record.created_at),
            updated_at: Time(record.updated_at),
            cursor: record.row.to_string(),
            secret: None,
            token: None,
            transform: match sees_scripts(config, caller) {
                true => sealed.transform,
                false => Transform {
                    variables: sealed.transform.masked_variables(),
                    code: sealed.transform.code.map(|_| HIDDEN.into()),
                    enabled: sealed.transform.enabled,
                },
            },
            oauth2: sealed.oauth2.map(|it| it.shown(caller.sees_urls())),
            tls: sealed.tls.map(|it| it.shown()).transpose()?,
        })
    }
}

impl Outcome for Endpoint {
    fn subject(&self) -> (Option<&str>, String) {
        (Some(&self.tenant_id), self.id.clone())
    }
}
