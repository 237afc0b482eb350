//! Importing NextPDF's registrations as endpoints, with the tenants that they belong to.

use hookgate_store::{Taken, TenantRecord, Tx, now};

use super::{Import, ImportReport, Imports, OTHERS_IN_A_BATCH};
use crate::{
    access::Caller,
    audit::{self, Deed},
    endpoint::{EndpointInput, Format},
    error::{Error, Result},
    news::News,
};

pub struct OldEndpoint {
    pub id: String,
    pub tenant_id: String,
    pub url: String,
    pub events: Vec<String>,
    pub secret: String,
    pub active: bool,
    pub description: Option<String>,
}

impl Imports {
    pub async fn endpoints(
        &self,
        caller: Caller,
        import: Import<OldEndpoint>,
    ) -> Result<ImportReport> {
        import.check_size("endpoints", OTHERS_IN_A_BATCH)?;
        let this = self.clone();
        self.run(None, import.dry_run, move |tx, news| {
            let mut report = ImportReport::default();
            for (index, old) in import.records.into_iter().enumerate() {
                let taken =
                    old.and_then(|old| this.take_endpoint(tx, &caller, old, import.dry_run, news));
                report.sift(index, taken)?.into_iter().for_each(|taken| report.count(taken));
            }
            Ok(report)
        })
        .await
    }

    /// Every check comes before the first write, since a refusal does not end the transaction.
    fn take_endpoint(
        &self,
        tx: &Tx,
        caller: &Caller,
        old: OldEndpoint,
        dry_run: bool,
        news: &mut Vec<News>,
    ) -> Result<Taken> {
        let limits = &self.config.limits;
        let tenant_id = limits.tenant_id("tenant_id", &caller.tenant(Some(&old.tenant_id))?)?;
        let id = limits.id(&old.id)?;
        let tenant = tx.tenant(&tenant_id)?;
        if tenant.is_some() && tx.endpoint(&tenant_id, &id)?.is_some() {
            return Ok(Taken::AlreadyThere);
        }
        let input = EndpointInput {
            url: Some(Some(old.url)),
            events: Some(Some(old.events)),
            secret: Some(Some(old.secret)),
            active: Some(Some(old.active)),
            description: Some(old.description),
            format: Some(Some(Format::NextPdf)),
            ..EndpointInput::default()
        };
        input.check_sizes(limits)?;
        let is_new = tenant.is_none();
        let tenant = tenant.unwrap_or_else(|| TenantRecord::new(&tenant_id, now()));
        let edit = self.endpoints.check_new(tx, caller, &tenant, id, input)?;
        if dry_run {
            return Ok(Taken::Added);
        }
        if is_new {
            let detail =
                "tenant_id: is another tenant's uid, or that of one which is still being erased";
            tx.create_tenant(&tenant)?.ok_or_else(|| Error::conflict("duplicate_id", detail))?;
            audit::record(tx, caller, Deed::new("tenant.created", &*tenant_id, &tenant_id))?;
        }
        self.endpoints.save(tx, caller, edit, news).map(|_| Taken::Added)
    }
}
