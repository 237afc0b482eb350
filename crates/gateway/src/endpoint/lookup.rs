//! Finds the endpoint that a request names, for every service that acts on one.

use hookgate_store::{EndpointRecord, Tx};

use crate::{
    access::Caller,
    error::{Error, Result},
};

pub(crate) fn find(tx: &Tx, caller: &Caller, id: &str) -> Result<EndpointRecord> {
    pick(caller, tx.endpoint(&caller.tenant(None)?, id)?)
}

pub(super) fn pick(caller: &Caller, record: Option<EndpointRecord>) -> Result<EndpointRecord> {
    caller.pick("endpoint", record, |record| (&record.tenant_id, record.source.is_some()))
}

pub(crate) fn must_be_active(record: &EndpointRecord) -> Result<()> {
    let inactive =
        || Error::conflict("endpoint_inactive", "The endpoint is inactive. Activate it first.");
    record.active.then_some(()).ok_or_else(inactive)
}
