//! The part of an upgrade that SQL cannot do, because it needs the master key.

use hookgate_store::{EndpointFilter, EndpointRecord, SourceFilter, TenantFilter, Tx};
use serde_json::{Map, Value};

use crate::{
    MasterKey, Result,
    endpoint::{Sealed, Settings, index},
    list::for_each,
    tasks::start_encryption,
};

/// Each is present in `meta` once its step is done.
const URLS_ARE_SEALED: &str = "urls are sealed";
const NAMES_ARE_SEARCHABLE: &str = "names are searchable";
const ENCRYPTION_HAS_BEGUN: &str = "encryption has begun";

/// One transaction, so an interrupted start leaves everything as it was.
pub(crate) fn upgrade(tx: &Tx, master_key: &MasterKey) -> Result<()> {
    let endpoints = |page| Ok(tx.list_endpoints(&EndpointFilter::default(), page)?);
    if tx.meta(URLS_ARE_SEALED)?.is_none() {
        for_each(endpoints, |it| Ok(tx.save_endpoint(&with_sealed_url(it, master_key)?)?))?;
        tx.set_meta(URLS_ARE_SEALED, b"")?;
    }
    if tx.meta(NAMES_ARE_SEARCHABLE)?.is_none() {
        for_each(endpoints, |it| {
            index(tx, &it, &Settings::of(&it)?, &Sealed::of(&it, master_key)?)
        })?;
        for_each(
            |page| Ok(tx.list_tenants(&TenantFilter::default(), page)?),
            |it| Ok(tx.update_tenant(&it)?),
        )?;
        for_each(
            |page| Ok(tx.list_sources(&SourceFilter::default(), page)?),
            |it| Ok(tx.save_source(&it)?),
        )?;
        tx.set_meta(NAMES_ARE_SEARCHABLE, b"")?;
    }
    if tx.meta(ENCRYPTION_HAS_BEGUN)?.is_none() {
        start_encryption(tx)?;
        tx.set_meta(ENCRYPTION_HAS_BEGUN, b"")?;
    }
    Ok(())
}

/// It works on plain JSON, so that it stays right however the endpoint's own types change.
fn with_sealed_url(endpoint: EndpointRecord, master_key: &MasterKey) -> Result<EndpointRecord> {
    let mut settings: Map<String, Value> = serde_json::from_str(&endpoint.settings)?;
    let mut sealed: Map<String, Value> = master_key.open(&endpoint.tenant_id, &endpoint.sealed)?;
    sealed.extend(settings.remove_entry("url"));
    let retry_on = if endpoint.source.is_some() { "any" } else { "transient" };
    settings.entry("retry_on").or_insert(retry_on.into());
    settings.entry("forward_query").or_insert(false.into());
    Ok(EndpointRecord {
        settings: serde_json::to_string(&settings)?,
        sealed: master_key.seal(&endpoint.tenant_id, &sealed)?,
        ..endpoint
    })
}
