//! The audit log. Rows are only ever added, and removed by age.

use crate::{
    Error, Listing, Millis, Page, Result, Tx,
    sql::{Select, Sequence},
};

/// Stands for the installation where a tenant's row would be.
const NO_TENANT: i64 = 0;

#[derive(Debug, Clone)]
pub struct NewAuditEntry {
    pub tenant_id: Option<String>,
    pub action: String,
    pub target_id: String,
    pub actor_id: String,
    /// All that is shown of it. It is stored sealed.
    pub details: Vec<u8>,
}

pub struct AuditRecord {
    pub row: i64,
    pub action: String,
    pub created_at: Millis,
    pub details: Vec<u8>,
}

#[derive(Debug, Default)]
pub struct AuditFilter {
    pub tenant_id: Option<String>,
    /// Adds those that belong to no tenant.
    pub with_installation: bool,
    /// A whole action, or the part before its dot.
    pub action: Option<String>,
    pub target_id: Option<String>,
    pub actor_id: Option<String>,
}

impl Tx<'_> {
    pub fn add_audit_entry(&self, entry: &NewAuditEntry, now: Millis) -> Result<()> {
        let (key, row) = (self.payload_key()?, self.next_row(Sequence::Audit)?);
        let tenant =
            entry.tenant_id.as_deref().map(|id| self.tenant_row(id)).transpose()?.flatten();
        let (target, actor) = (key.digest(&entry.target_id), key.digest(&entry.actor_id));
        let sealed = key.seal(&owner(row, &entry.action, now), &entry.details);
        let values =
            params![row, tenant.unwrap_or(NO_TENANT), &entry.action, &target, &actor, now, &sealed];
        self.execute("INSERT INTO audit VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", &values).map(drop)
    }

    pub fn list_audit(&self, filter: &AuditFilter, page: Page) -> Result<Listing<AuditRecord>> {
        let key = self.payload_key()?;
        let tenant = filter.tenant_id.as_deref().map(|id| self.tenant_row(id)).transpose()?;
        let [target, actor] =
            [&filter.target_id, &filter.actor_id].map(|id| id.as_deref().map(|id| key.digest(id)));
        let is_whole = filter.action.as_ref().is_some_and(|action| action.contains('.'));
        let of_action = match is_whole {
            true => "action = ?",
            false => "action > ? || '.' AND action < ? || '/'",
        };
        // One object's entries are far fewer than its tenant's, so keep the planner on their index.
        let column = if target.is_some() { "tenant + 0" } else { "tenant" };
        let of_tenant = match filter.with_installation {
            true => format!("{column} IN (?, {NO_TENANT})"),
            false => format!("{column} = ?"),
        };
        let rows = Select::from("audit")
            .sized_by("length(sealed)")
            .filter(&of_tenant, tenant.map(|row| row.unwrap_or(-1)))
            .filter(of_action, &filter.action)
            .filter("target = ?", target.as_ref())
            .filter("actor = ?", actor.as_ref())
            .page(self, page)?;
        let sql = "SELECT id, action, created_at, sealed FROM audit WHERE id = ANY(?1) ORDER BY id";
        rows.fetch(|rows| {
            self.all(sql, &params![rows], |found| {
                let (row, action, created_at): (_, String, _) =
                    (found.take()?, found.take()?, found.take()?);
                let details = key.open(&owner(row, &action, created_at), found.take()?);
                let changed =
                    || Error::Fault(format!("the audit log's row {row} has been changed"));
                Ok(AuditRecord { row, action, created_at, details: details.ok_or_else(changed)? })
            })
        })
    }

    /// The row of the newest entry, or 0.
    pub fn last_audit_row(&self) -> Result<i64> {
        Ok(self.number("SELECT max(id) FROM audit", &[])?.unwrap_or(0))
    }

    /// Deletes up to `limit` from before `cutoff`, and says whether there were any.
    pub fn expire_audit(&self, cutoff: Millis, limit: usize) -> Result<bool> {
        let sql = "DELETE FROM audit WHERE id IN (SELECT id FROM audit ORDER BY id LIMIT ?2) AND created_at < ?1";
        Ok(self.execute(sql, &params![cutoff, limit])? > 0)
    }

    fn tenant_row(&self, tenant_id: &str) -> Result<Option<i64>> {
        self.number("SELECT id FROM tenants WHERE tenant_id = ?1", &params![tenant_id])
    }
}

/// The seal covers the open columns too, so that a change to any of them shows.
fn owner(row: i64, action: &str, created_at: Millis) -> Vec<u8> {
    format!("audit {row} {action} {created_at}").into()
}
