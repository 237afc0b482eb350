//! An endpoint is made ready to send once after each change, and all its attempts share the result.

use std::{sync::Arc, time::Duration};

use hookgate_store::{Aliases, EndpointRecord, IdKey, TenantRecord, Tx};
use hookgate_webhook::{EgressPolicy, TlsIdentity};

use super::request::RequestSettings;
use crate::{
    config::Config,
    endpoint::{EndpointKind, OAuth2, Redactor, Sealed, Settings, Tls},
    error::Result,
    tenants::TenantSettings,
    transform::Script,
    vault::MasterKey,
};

pub(crate) struct LiveEndpoint {
    pub row: i64,
    pub tenant_id: Arc<str>,
    pub endpoint_id: String,
    pub aliases: Aliases,
    pub tenant_aliases: Aliases,
    pub tenant_version: i64,
    pub active: bool,
    pub settings: Settings,
    pub ids: IdKey,
    /// The number of the stored copy of these settings, to which its attempts refer.
    pub(super) version: i64,
    /// `None` for a poll endpoint.
    pub(super) request: Option<RequestSettings>,
    pub(super) script: Option<Arc<Script>>,
    pub(super) oauth2: Option<OAuth2>,
    pub(super) tls: Option<TlsIdentity>,
    pub(super) egress: EgressPolicy,
    pub(super) redactor: Redactor,
}

impl LiveEndpoint {
    /// `tenant` and `record` must have been read in `tx`.
    pub fn new(
        tx: &Tx,
        config: &Config,
        master_key: &MasterKey,
        ids: &IdKey,
        tenant: &TenantRecord,
        record: &EndpointRecord,
    ) -> Result<Self> {
        let (mut settings, sealed) = (Settings::of(record)?, Sealed::of(record, master_key)?);
        settings.rate_limit = settings.rate_limit.or(TenantSettings::of(tenant)?.rate_limit);
        Ok(Self {
            row: record.row,
            tenant_id: record.tenant_id.as_str().into(),
            endpoint_id: record.endpoint_id.clone(),
            aliases: record.aliases.clone(),
            tenant_aliases: tenant.aliases.clone(),
            tenant_version: tenant.version,
            active: record.active,
            ids: ids.clone(),
            version: tx.latest_endpoint_version(record.row)?,
            request: (settings.kind == EndpointKind::Http)
                .then(|| RequestSettings::new(&settings, &sealed, &config.header_prefix))
                .transpose()?,
            script: sealed.transform.script(record.row).map(Arc::new),
            tls: sealed.tls.as_ref().map(Tls::identity).transpose()?,
            egress: config.egress(&tenant.tenant_id, &tenant.egress_allow),
            redactor: Redactor::of(&sealed),
            oauth2: sealed.oauth2,
            settings,
        })
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.settings.timeout_seconds)
    }
}
