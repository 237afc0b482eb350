//! Importing `generic` sources under their old ids, so that their URLs stay the same.

use hookgate_store::{Taken, Tx};

use super::{Import, ImportReport, Imports, OTHERS_IN_A_BATCH};
use crate::{
    access::Caller,
    error::{Error, Result},
    inbound::{Opened, SourceInput, check_id_is_free},
    news::News,
    tenants,
    time::Time,
};

pub struct OldSource {
    pub id: i64,
    pub name: String,
    pub secret: String,
    pub active: bool,
    pub created_at: Option<Time>,
}

impl Imports {
    pub async fn sources(&self, caller: Caller, import: Import<OldSource>) -> Result<ImportReport> {
        import.check_size("sources", OTHERS_IN_A_BATCH)?;
        let (this, tenant_id) = (self.clone(), caller.tenant(None)?);
        self.run(Some(&tenant_id.clone()), import.dry_run, move |tx, news| {
            tenants::existing(tx, &tenant_id)?;
            let mut report = ImportReport::default();
            for (index, old) in import.records.into_iter().enumerate() {
                let taken = (old.and_then(|old| this.draft_source(&tenant_id, old)))
                    .and_then(|source| this.take_source(tx, &caller, source, import.dry_run, news));
                report.sift(index, taken)?.into_iter().for_each(|taken| report.count(taken));
            }
            Ok(report)
        })
        .await
    }

    fn draft_source(&self, tenant_id: &str, old: OldSource) -> Result<Opened> {
        let input = SourceInput {
            id: Some(old.id),
            name: Some(Some(old.name)),
            secret: Some(Some(old.secret)),
            active: Some(Some(old.active)),
            ..SourceInput::default()
        };
        let mut source = self.sources.draft(tenant_id, input)?;
        source.record.created_at = old.created_at.map_or(source.record.created_at, |time| time.0);
        Ok(source)
    }

    fn take_source(
        &self,
        tx: &Tx,
        caller: &Caller,
        source: Opened,
        dry_run: bool,
        news: &mut Vec<News>,
    ) -> Result<Taken> {
        let id = source.record.id;
        if let Some(record) = tx.source(id)? {
            if is_same(&Opened::new(record, &self.vault.master_key)?, &source) {
                return Ok(Taken::AlreadyThere);
            }
            let detail = "id: another source has this id. If it is the same one, it must have the same tenant and secret";
            return Err(Error::conflict("duplicate_id", detail));
        }
        if dry_run {
            check_id_is_free(tx, id)?;
        } else {
            self.sources.insert(tx, caller, source, news)?;
        }
        Ok(Taken::Added)
    }
}

/// Another source can have the same id, and must not get this one's events. Either the secret or
/// the name may have been changed since an earlier run.
fn is_same(stored: &Opened, old: &Opened) -> bool {
    let (one, other) = (&stored.record, &old.record);
    let mut secrets = stored.sealed.secrets.0.iter();
    one.tenant_id == other.tenant_id
        && (secrets.any(|secret| Some(&*secret.text) == old.sealed.secrets.current())
            || (one.created_at, &one.name) == (other.created_at, &other.name))
}
