use crate::{
    Listing, Millis, Page, Result, Tx,
    sql::{Dating, Row, Select, Sequence, search_text},
};

#[derive(Debug, Clone)]
pub struct SourceRecord {
    pub id: i64,
    pub tenant_id: String,
    pub name: String,
    /// Unique in its tenant.
    pub slug: Option<String>,
    pub active: bool,
    pub settings: String,
    pub sealed: Vec<u8>,
    pub created_at: Millis,
    pub updated_at: Millis,
}

#[derive(Debug, Default)]
pub struct SourceFilter {
    pub tenant_id: Option<String>,
    pub active: Option<bool>,
    pub slug: Option<String>,
    /// In lower case.
    pub search: Option<String>,
}

fn read(row: &mut Row) -> Result<SourceRecord> {
    Ok(SourceRecord {
        id: row.take()?,
        tenant_id: row.take()?,
        name: row.take()?,
        slug: row.take()?,
        active: row.take()?,
        settings: row.take()?,
        sealed: row.take()?,
        created_at: row.take()?,
        updated_at: row.take()?,
    })
}

impl Tx<'_> {
    pub fn new_source_id(&self) -> Result<i64> {
        self.next_row(Sequence::Sources)
    }

    /// Whether no source has ever had this id.
    pub fn is_source_id_free(&self, id: i64) -> Result<bool> {
        self.lock_numbering(Sequence::Sources)?;
        Ok(id > self.last_drawn(Sequence::Sources)? || self.free_source_ids_around(id)?.is_some())
    }

    /// Takes an id that [is free](Self::is_source_id_free). Those that it jumps over stay free.
    pub fn take_source_id(&self, id: i64) -> Result<()> {
        let drawn = self.last_drawn(Sequence::Sources)?;
        let (first, last) = self.free_source_ids_around(id)?.unwrap_or((drawn + 1, id));
        self.execute("DELETE FROM free_source_ids WHERE first_id = ?1", &params![first])?;
        for (first, last) in [(first, id - 1), (id + 1, last)] {
            if first <= last {
                self.execute("INSERT INTO free_source_ids VALUES (?1, ?2)", &params![first, last])?;
            }
        }
        if id > drawn { self.skip_through(Sequence::Sources, id) } else { Ok(()) }
    }

    fn free_source_ids_around(&self, id: i64) -> Result<Option<(i64, i64)>> {
        let sql = "SELECT first_id, last_id FROM free_source_ids WHERE first_id <= ?1 ORDER BY first_id DESC LIMIT 1";
        let nearest = self.first(sql, &params![id], |row| Ok((row.take()?, row.take()?)))?;
        Ok(nearest.filter(|(_, last)| id <= *last))
    }

    /// Inserts or replaces.
    pub fn save_source(&self, source: &SourceRecord) -> Result<()> {
        let SourceRecord {
            id,
            tenant_id,
            name,
            slug,
            active,
            settings,
            sealed,
            created_at,
            updated_at,
        } = source;
        let text = search_text([Some(&*id.to_string()), Some(name), slug.as_deref()]);
        self.execute(
            "INSERT INTO sources VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, FALSE, ?10)
             ON CONFLICT (id) DO UPDATE SET name = ?3, active = ?4, settings = ?5, sealed = ?6,
                 search_text = ?8, updated_at = ?9, slug = ?10",
            &params![
                *id,
                tenant_id,
                name,
                *active,
                settings,
                sealed,
                *created_at,
                &text,
                *updated_at,
                slug
            ],
        )?;
        self.touch_tenant(tenant_id)
    }

    pub fn source(&self, id: i64) -> Result<Option<SourceRecord>> {
        Ok(self.sources(&[id])?.pop())
    }

    pub fn source_with_slug(&self, tenant_id: &str, slug: &str) -> Result<Option<SourceRecord>> {
        let sql = "SELECT id FROM sources WHERE slug = ?2 AND slug IS NOT NULL AND tenant_id = ?1";
        Ok(self.sources(&self.numbers(sql, &params![tenant_id, slug])?)?.pop())
    }

    pub fn list_sources(&self, filter: &SourceFilter, page: Page) -> Result<Listing<SourceRecord>> {
        // A source can be given any free id, and an imported one keeps its time.
        let select = Select::from("sources").dating(Dating::Unordered);
        let select =
            select.filter("tenant_id = ?", &filter.tenant_id).filter("active = ?", filter.active);
        let select = select.filter("slug = ?", &filter.slug).when(true, "NOT erasing");
        select.searching(self, &filter.search).page(self, page)?.fetch(|ids| self.sources(ids))
    }

    pub fn sources(&self, ids: &[i64]) -> Result<Vec<SourceRecord>> {
        let sql =
            "SELECT id, tenant_id, name, slug, active, settings, sealed, created_at, updated_at
                   FROM sources WHERE id = ANY(?1) AND NOT erasing ORDER BY id";
        self.all(sql, &params![ids], read)
    }
}
