use crate::{
    Listing, Millis, Page, Result, Tx,
    sql::{Row, Select, Sequence},
};

#[derive(Debug, Clone)]
pub struct SourceRecord {
    pub id: i64,
    pub tenant_id: String,
    pub name: String,
    pub active: bool,
    pub settings: String,
    pub sealed: Vec<u8>,
    pub created_at: Millis,
}

fn read(row: &mut Row) -> Result<SourceRecord> {
    Ok(SourceRecord {
        id: row.take()?,
        tenant_id: row.take()?,
        name: row.take()?,
        active: row.take()?,
        settings: row.take()?,
        sealed: row.take()?,
        created_at: row.take()?,
    })
}

impl Tx<'_> {
    pub fn new_source_id(&self) -> Result<i64> {
        self.next_row(Sequence::Sources)
    }

    /// Inserts or replaces.
    pub fn save_source(&self, source: &SourceRecord) -> Result<()> {
        let SourceRecord { id, tenant_id, name, active, settings, sealed, created_at } = source;
        self.execute(
            "INSERT INTO sources VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (id) DO UPDATE SET name = ?3, active = ?4, settings = ?5, sealed = ?6",
            &params![*id, tenant_id, name, *active, settings, sealed, *created_at],
        )?;
        self.touch_tenant(tenant_id)
    }

    pub fn source(&self, id: i64) -> Result<Option<SourceRecord>> {
        Ok(self.sources(&[id])?.pop())
    }

    pub fn list_sources(
        &self,
        tenant_id: Option<&str>,
        active: Option<bool>,
        page: Page,
    ) -> Result<Listing<SourceRecord>> {
        let select =
            Select::from("sources").filter("tenant_id = ?", tenant_id).filter("active = ?", active);
        select.page(self, page)?.fetch(|ids| self.sources(ids))
    }

    fn sources(&self, ids: &[i64]) -> Result<Vec<SourceRecord>> {
        let sql = "SELECT id, tenant_id, name, active, settings, sealed, created_at FROM sources WHERE id = ANY(?1) ORDER BY id";
        self.all(sql, &params![ids], read)
    }
}
