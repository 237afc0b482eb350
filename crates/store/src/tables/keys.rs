//! API keys and portal links, which are stored as hashes.

use crate::{
    Id, Listing, Millis, Page, Result, Tx,
    sql::{Row, Select, Sequence},
};

#[derive(Debug, Clone)]
pub struct KeyRecord {
    pub id: Id,
    /// `None` for a key that acts for all tenants.
    pub tenant_id: Option<String>,
    pub scope: String,
    pub name: Option<String>,
    /// The key whose revocation ends this one.
    pub parent: Option<i64>,
    pub expires_at: Option<Millis>,
    pub created_at: Millis,
}

const SELECT: &str =
    "SELECT id, salt, tenant_id, scope, name, parent, expires_at, created_at FROM keys";

fn read(row: &mut Row) -> Result<KeyRecord> {
    Ok(KeyRecord {
        id: Id { row: row.take()?, salt: row.take()? },
        tenant_id: row.take()?,
        scope: row.take()?,
        name: row.take()?,
        parent: row.take()?,
        expires_at: row.take()?,
        created_at: row.take()?,
    })
}

impl Tx<'_> {
    pub fn new_key_id(&self) -> Result<Id> {
        self.next_row(Sequence::Config).map(Id::salted)
    }

    pub fn insert_key(&self, key: &KeyRecord, hash: &[u8]) -> Result<()> {
        let KeyRecord { id, tenant_id, scope, name, parent, expires_at, created_at } = key;
        let params = params![
            id.row,
            id.salt,
            hash,
            tenant_id,
            scope,
            name,
            *parent,
            *expires_at,
            *created_at
        ];
        self.execute("INSERT INTO keys VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)", &params)
            .map(drop)
    }

    pub fn key(&self, id: Id) -> Result<Option<KeyRecord>> {
        self.first(
            &format!("{SELECT} WHERE id = ?1 AND salt = ?2"),
            &params![id.row, id.salt],
            read,
        )
    }

    pub fn key_by_hash(&self, hash: &[u8]) -> Result<Option<KeyRecord>> {
        let has_parent = "parent IS NULL OR EXISTS (SELECT 1 FROM keys p WHERE p.id = keys.parent)";
        self.first(&format!("{SELECT} WHERE hash = ?1 AND ({has_parent})"), &params![hash], read)
    }

    /// Leaves out portal links. `with_shared` adds the keys that act for all tenants.
    pub fn list_keys(
        &self,
        tenant_id: Option<&str>,
        with_shared: bool,
        page: Page,
    ) -> Result<Listing<KeyRecord>> {
        let owner =
            if with_shared { "(tenant_id = ? OR tenant_id IS NULL)" } else { "tenant_id = ?" };
        let select = Select::from("keys").when(true, "expires_at IS NULL").filter(owner, tenant_id);
        let rows = select.when(!with_shared, "tenant_id IS NOT NULL").page(self, page)?;
        rows.fetch(|rows| {
            self.all(&format!("{SELECT} WHERE id = ANY(?1) ORDER BY id"), &params![rows], read)
        })
    }

    pub fn delete_key(&self, id: Id) -> Result<()> {
        self.execute("DELETE FROM keys WHERE id = ?1", &params![id.row]).map(drop)
    }

    pub fn delete_expired_keys(&self, now: Millis) -> Result<()> {
        self.execute("DELETE FROM keys WHERE expires_at < ?1", &params![now]).map(drop)
    }
}
