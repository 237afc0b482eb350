use crate::{
    Listing, Millis, Page, Result, Tx,
    sql::{Row, Select, Sequence},
};

pub const DEFAULT_TENANT: &str = "default";

#[derive(Debug, Clone)]
pub struct TenantRecord {
    pub tenant_id: String,
    pub name: Option<String>,
    /// Address ranges, separated by spaces.
    pub egress_allow: String,
    pub version: i64,
    pub created_at: Millis,
}

const SELECT: &str = "SELECT tenant_id, name, egress_allow, version, created_at FROM tenants";

fn read(row: &mut Row) -> Result<TenantRecord> {
    Ok(TenantRecord {
        tenant_id: row.take()?,
        name: row.take()?,
        egress_allow: row.take()?,
        version: row.take()?,
        created_at: row.take()?,
    })
}

impl Tx<'_> {
    pub(crate) fn create_default_tenant(&self) -> Result<()> {
        if self.tenant(DEFAULT_TENANT)?.is_none() {
            self.create_tenant(DEFAULT_TENANT, None, "", crate::now())?;
        }
        Ok(())
    }

    /// `None` when the id is taken.
    pub fn create_tenant(
        &self,
        tenant_id: &str,
        name: Option<&str>,
        egress_allow: &str,
        now: Millis,
    ) -> Result<Option<TenantRecord>> {
        // Versions start past any that an erased tenant of the same name had, which caches may hold.
        let row = self.next_row(Sequence::Config)?;
        let created = self.execute(
            "INSERT INTO tenants (id, tenant_id, name, egress_allow, version, erasing, created_at)
             VALUES (?1, ?2, ?3, ?4, ?5, FALSE, ?6) ON CONFLICT DO NOTHING",
            &params![row, tenant_id, name, egress_allow, row << 32, now],
        )?;
        if created == 0 { Ok(None) } else { self.tenant(tenant_id) }
    }

    pub fn tenant(&self, tenant_id: &str) -> Result<Option<TenantRecord>> {
        self.first(
            &format!("{SELECT} WHERE tenant_id = ?1 AND NOT erasing"),
            &params![tenant_id],
            read,
        )
    }

    pub fn list_tenants(&self, page: Page) -> Result<Listing<TenantRecord>> {
        let rows = Select::from("tenants").when(true, "NOT erasing").page(self, page)?;
        rows.fetch(|rows| {
            self.all(&format!("{SELECT} WHERE id = ANY(?1) ORDER BY id"), &params![rows], read)
        })
    }

    pub fn update_tenant(&self, tenant: &TenantRecord) -> Result<()> {
        let sql = "UPDATE tenants SET name = ?2, egress_allow = ?3, version = version + 1 WHERE tenant_id = ?1";
        self.execute(sql, &params![&tenant.tenant_id, &tenant.name, &tenant.egress_allow]).map(drop)
    }

    /// For a deactivation, or a change of `ordered`. A task is about to go through the endpoint's
    /// queue, so no commit may add to it what was routed before now.
    pub fn outdate_routes(&self, tenant_id: &str) -> Result<()> {
        let sql = "UPDATE tenants SET version = version + 1, routes_valid_from = version + 1 WHERE tenant_id = ?1";
        self.execute(sql, &params![tenant_id]).map(drop)
    }

    /// Marks what any node has cached of the tenant as out of date.
    pub(crate) fn touch_tenant(&self, tenant_id: &str) -> Result<()> {
        self.execute(
            "UPDATE tenants SET version = version + 1 WHERE tenant_id = ?1",
            &params![tenant_id],
        )
        .map(drop)
    }
}
