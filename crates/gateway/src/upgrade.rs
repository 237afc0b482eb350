//! The part of an upgrade that SQL cannot do, because it needs the master key.

use hookgate_store::{EndpointFilter, EndpointRecord, Page, Tx};
use serde_json::{Map, Value};

use crate::{MasterKey, Result};

/// Present in `meta` once every endpoint is stored as this version stores it.
const DONE: &str = "urls are sealed";

/// One transaction, so an interrupted start leaves every endpoint as it was.
pub(crate) fn upgrade(tx: &Tx, master_key: &MasterKey) -> Result<()> {
    if tx.meta(DONE)?.is_some() {
        return Ok(());
    }
    let mut page = Page::of(1000);
    loop {
        let found = tx.list_endpoints(&EndpointFilter::default(), page)?;
        for endpoint in found.items {
            tx.save_endpoint(&with_sealed_url(endpoint, master_key)?)?;
        }
        page.after = found.next;
        if page.after.is_none() {
            return Ok(tx.set_meta(DONE, b"")?);
        }
    }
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
