use crate::{
    Aliases, Listing, Millis, Page, Result, TENANT_PREFIX, Tx,
    sql::{Row, Select, Sequence, search_text},
};

pub const DEFAULT_TENANT: &str = "default";

#[derive(Debug, Clone, PartialEq)]
pub struct TenantRecord {
    pub row: i64,
    pub tenant_id: String,
    pub aliases: Aliases,
    pub name: Option<String>,
    /// Address ranges, separated by spaces.
    pub egress_allow: String,
    /// JSON.
    pub settings: String,
    pub version: i64,
    pub created_at: Millis,
    pub updated_at: Millis,
}

#[derive(Debug, Default)]
pub struct TenantFilter {
    /// In lower case.
    pub search: Option<String>,
    pub with_endpoints: bool,
    pub with_active_endpoints: bool,
    pub without_default: bool,
}

const SELECT: &str = "SELECT id, tenant_id, lasting_id, uid, name, egress_allow, settings, version,
    created_at, updated_at FROM tenants";

fn read(row: &mut Row) -> Result<TenantRecord> {
    Ok(TenantRecord {
        row: row.take()?,
        tenant_id: row.take()?,
        aliases: Aliases::read(row)?,
        name: row.take()?,
        egress_allow: row.take()?,
        settings: row.take()?,
        version: row.take()?,
        created_at: row.take()?,
        updated_at: row.take()?,
    })
}

impl TenantRecord {
    /// One that is not stored yet, with nothing but its id.
    pub fn new(tenant_id: &str, now: Millis) -> Self {
        Self {
            row: 0,
            tenant_id: tenant_id.into(),
            aliases: Aliases::of(tenant_id, TENANT_PREFIX),
            name: None,
            egress_allow: String::new(),
            settings: "{}".into(),
            version: 0,
            created_at: now,
            updated_at: now,
        }
    }

    fn search_text(&self) -> String {
        let Aliases { lasting_id, uid } = &self.aliases;
        // A lasting id that was made up beside the tenant's own would match a search by chance.
        let is_shown = *lasting_id == self.tenant_id || uid.as_ref() != Some(&self.tenant_id);
        let lasting_id = is_shown.then_some(lasting_id.as_str());
        search_text([Some(&*self.tenant_id), lasting_id, uid.as_deref(), self.name.as_deref()])
    }
}

impl Tx<'_> {
    pub(crate) fn create_default_tenant(&self) -> Result<()> {
        if self.tenant(DEFAULT_TENANT)?.is_none() {
            self.create_tenant(&TenantRecord::new(DEFAULT_TENANT, crate::now()))?;
        }
        Ok(())
    }

    /// `None` when its id or one of its aliases is taken.
    pub fn create_tenant(&self, new: &TenantRecord) -> Result<Option<TenantRecord>> {
        let TenantRecord { tenant_id, aliases, name, egress_allow, settings, created_at, .. } = new;
        // Versions start past any that an erased tenant of the same name had, which caches may hold.
        let row = self.next_row(Sequence::Config)?;
        let created = self.execute(
            "INSERT INTO tenants (id, tenant_id, lasting_id, uid, name, egress_allow, settings, search_text,
                 version, erasing, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, FALSE, ?10, ?10) ON CONFLICT DO NOTHING",
            &params![row, tenant_id, &aliases.lasting_id, &aliases.uid, name, egress_allow, settings, &new.search_text(), row << 32, *created_at],
        )?;
        if created == 0 { Ok(None) } else { self.tenant(tenant_id) }
    }

    pub fn tenant(&self, tenant_id: &str) -> Result<Option<TenantRecord>> {
        self.tenant_by("tenant_id", tenant_id)
    }

    pub fn tenant_by_alias(&self, name: &str) -> Result<Option<TenantRecord>> {
        self.tenant_by(Aliases::column_of(name, TENANT_PREFIX), name)
    }

    fn tenant_by(&self, column: &str, value: &str) -> Result<Option<TenantRecord>> {
        self.first(&format!("{SELECT} WHERE {column} = ?1 AND NOT erasing"), &params![value], read)
    }

    pub fn list_tenants(&self, filter: &TenantFilter, page: Page) -> Result<Listing<TenantRecord>> {
        let endpoints = "SELECT 1 FROM endpoints e WHERE e.tenant_id = t.tenant_id";
        let rows = Select::from("tenants")
            .when(true, "NOT erasing")
            .when(filter.without_default, &format!("tenant_id <> '{DEFAULT_TENANT}'"))
            .when(filter.with_endpoints, &format!("EXISTS ({endpoints} AND NOT e.erasing)"))
            .when(filter.with_active_endpoints, &format!("EXISTS ({endpoints} AND active)"))
            .searching(self, &filter.search)
            .page(self, page)?;
        rows.fetch(|rows| {
            self.all(&format!("{SELECT} WHERE id = ANY(?1) ORDER BY id"), &params![rows], read)
        })
    }

    pub fn update_tenant(&self, tenant: &TenantRecord) -> Result<()> {
        let TenantRecord { row, aliases, name, egress_allow, settings, updated_at, .. } = tenant;
        self.execute(
            "UPDATE tenants SET uid = ?2, name = ?3, egress_allow = ?4, settings = ?5, search_text = ?6,
                 updated_at = ?7, version = version + 1 WHERE id = ?1",
            &params![*row, &aliases.uid, name, egress_allow, settings, &tenant.search_text(), *updated_at],
        )
        .map(drop)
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
