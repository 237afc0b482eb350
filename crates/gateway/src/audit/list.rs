//! The service that reads the audit log.

use hookgate_store::{AuditFilter, AuditRecord, DEFAULT_TENANT, Id, IdKey, Page, Tx};

use super::{ActorKind, AuditEntry};
use crate::{Caller, List, PageQuery, Result, Time, database::Database, input::trimmed};

pub struct AuditQuery {
    pub target_id: Option<String>,
    /// Such as `endpoint.updated`, or `endpoint` for all of its actions.
    pub action: Option<String>,
    pub actor_id: Option<String>,
}

#[derive(Clone)]
pub struct Audit {
    pub(crate) database: Database,
    pub(crate) ids: IdKey,
}

impl Audit {
    pub async fn list(
        &self,
        caller: Caller,
        query: AuditQuery,
        page: PageQuery,
    ) -> Result<List<AuditEntry>> {
        let tenant_id = caller.reach()?;
        let filter = AuditFilter {
            with_installation: caller.principal.tenant_id.is_none()
                && tenant_id.as_deref() == Some(DEFAULT_TENANT),
            tenant_id,
            action: trimmed(query.action).map(|action| action.to_lowercase()),
            target_id: trimmed(query.target_id),
            actor_id: trimmed(query.actor_id),
        };
        let (ids, page) = (self.ids.clone(), page.deciphered(&self.ids)?);
        let read = move |tx: &Tx| {
            let found = tx.list_audit(&filter, page)?;
            let shown = found.items.into_iter().map(|record| show(&ids, record));
            Ok(List::enciphered(&ids, shown.collect::<Result<_>>()?, found.next))
        };
        self.database.browse(caller.turn().as_deref(), read).await
    }
}

/// For a transaction that excludes all other changes, these are the entries that it has added.
pub(crate) fn entries_after(tx: &Tx, ids: &IdKey, row: i64) -> Result<Vec<AuditEntry>> {
    let (mut entries, mut after) = (Vec::new(), Some(row));
    while after.is_some() {
        let found = tx.list_audit(&AuditFilter::default(), Page { after, ..Page::of(1000) })?;
        after = found.next;
        for record in found.items {
            entries.push(show(ids, record)?);
        }
    }
    // The shared commit takes no such lock.
    entries.retain(|entry| entry.details.actor.kind != ActorKind::System);
    Ok(entries)
}

fn show(ids: &IdKey, record: AuditRecord) -> Result<AuditEntry> {
    Ok(AuditEntry {
        id: format!("aud_{}", ids.show(Id { row: record.row, salt: record.created_at })),
        at: Time(record.created_at),
        action: record.action,
        details: serde_json::from_slice(&record.details)?,
    })
}
