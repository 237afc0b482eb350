//! API keys and portal links, which are stored as hashes.

use crate::{
    Id, Listing, Millis, Page, Result, Tx,
    sql::{Row, Select, Sequence, Value},
};

#[derive(Debug, Clone, Default)]
pub struct KeyRecord {
    pub id: Id,
    /// `None` for a key that acts for all tenants.
    pub tenant_id: Option<String>,
    pub scope: String,
    pub name: Option<String>,
    /// The key whose revocation ends this one.
    pub parent: Option<i64>,
    /// `None` for the admin key.
    pub maker: Option<Id>,
    pub expires_at: Option<Millis>,
    pub created_at: Millis,
    pub create_tenants: bool,
    /// For a portal link: which flagged event types it may see, separated by spaces.
    pub feature_flags: String,
    /// For a poll endpoint's token.
    pub endpoint: Option<i64>,
    pub last_used_at: Option<Millis>,
}

const COLUMNS: &str =
    "id, salt, tenant_id, scope, name, parent, maker, maker_salt, expires_at, created_at,
    create_tenants, feature_flags, endpoint, last_used_at";

/// A portal link is stored as a key whose scope starts with `portal`.
const IS_LINK: &str = "scope LIKE 'portal%'";

fn read(row: &mut Row) -> Result<KeyRecord> {
    Ok(KeyRecord {
        id: Id { row: row.take()?, salt: row.take()? },
        tenant_id: row.take()?,
        scope: row.take()?,
        name: row.take()?,
        parent: row.take()?,
        maker: row.take::<Option<i64>>()?.zip(row.take()?).map(|(row, salt)| Id { row, salt }),
        expires_at: row.take()?,
        created_at: row.take()?,
        create_tenants: row.take()?,
        feature_flags: row.take()?,
        endpoint: row.take()?,
        last_used_at: row.take()?,
    })
}

impl Tx<'_> {
    pub fn new_key_id(&self) -> Result<Id> {
        self.next_row(Sequence::Config).map(Id::salted)
    }

    pub fn insert_key(&self, key: &KeyRecord, hash: &[u8]) -> Result<()> {
        let KeyRecord { id, tenant_id, scope, name, parent, maker, expires_at, created_at, .. } =
            key;
        let params = params![
            id.row,
            id.salt,
            hash,
            tenant_id,
            scope,
            name,
            *parent,
            *expires_at,
            *created_at,
            maker.map(|id| id.row),
            maker.map(|id| id.salt),
            key.create_tenants,
            &key.feature_flags,
            key.endpoint
        ];
        self.execute(
            "INSERT INTO keys VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, NULL)",
            &params,
        )
        .map(drop)
    }

    pub fn key(&self, id: Id) -> Result<Option<KeyRecord>> {
        self.first(
            &format!("SELECT {COLUMNS} FROM keys WHERE id = ?1 AND salt = ?2"),
            &params![id.row, id.salt],
            read,
        )
    }

    pub fn key_at(&self, row: i64) -> Result<Option<KeyRecord>> {
        self.first(&format!("SELECT {COLUMNS} FROM keys WHERE id = ?1"), &params![row], read)
    }

    pub fn key_by_hash(&self, hash: &[u8]) -> Result<Option<KeyRecord>> {
        self.first(&format!("SELECT {COLUMNS} FROM keys WHERE hash = ?1"), &params![hash], read)
    }

    /// The keys that belong to no tenant, each with its hash.
    pub fn shared_keys(&self) -> Result<Vec<(KeyRecord, Vec<u8>)>> {
        let sql = format!("SELECT {COLUMNS}, hash FROM keys WHERE tenant_id IS NULL");
        self.all(&sql, &[], |row| Ok((read(row)?, row.take()?)))
    }

    /// Leaves out portal links and endpoints' tokens. `with_shared` adds the keys that act for all tenants.
    pub fn list_keys(
        &self,
        tenant_id: Option<&str>,
        with_shared: bool,
        page: Page,
    ) -> Result<Listing<KeyRecord>> {
        let owner =
            if with_shared { "(tenant_id = ? OR tenant_id IS NULL)" } else { "tenant_id = ?" };
        let select = Select::from("keys")
            .when(true, &format!("NOT {IS_LINK} AND endpoint IS NULL"))
            .filter(owner, tenant_id);
        let rows = select.when(!with_shared, "tenant_id IS NOT NULL").page(self, page)?;
        rows.fetch(|rows| {
            self.all(
                &format!("SELECT {COLUMNS} FROM keys WHERE id = ANY(?1) ORDER BY id"),
                &params![rows],
                read,
            )
        })
    }

    /// Lets the keys that this one made outlive it. They still end with its own parent.
    pub fn spare_keys_made_by(&self, key: &KeyRecord) -> Result<()> {
        let sql = format!("UPDATE keys SET parent = ?2 WHERE parent = ?1 AND NOT {IS_LINK}");
        self.execute(&sql, &params![key.id.row, key.parent]).map(drop)
    }

    /// Makes the tenant's portal links end by this time: all of them, or those with one of `names`.
    pub fn expire_links(&self, tenant_id: &str, names: &[String], by: Millis) -> Result<()> {
        let sql = format!(
            "UPDATE keys SET expires_at = ?2
             WHERE tenant_id = ?1 AND {IS_LINK} AND expires_at > ?2 AND (?3 OR name = ANY(?4))"
        );
        self.execute(&sql, &params![tenant_id, by, names.is_empty(), Value::list(names)]).map(drop)
    }

    /// Makes the endpoint's tokens end by this time.
    pub fn expire_tokens(&self, endpoint: i64, by: Millis) -> Result<()> {
        let sql = "UPDATE keys SET expires_at = ?2 WHERE endpoint = ?1 AND (expires_at IS NULL OR expires_at > ?2)";
        self.execute(sql, &params![endpoint, by]).map(drop)
    }

    /// Whether the key in `row` is the one in `other`, or would be revoked with it.
    pub fn key_ends_with(&self, row: i64, other: i64) -> Result<bool> {
        let sql = "WITH RECURSIVE makers (id) AS (
                SELECT id FROM keys WHERE id = ?1
                UNION SELECT keys.parent FROM keys JOIN makers ON keys.id = makers.id
            ) SELECT count(*) FROM makers WHERE id = ?2";
        Ok(self.number(sql, &params![row, other])? > Some(0))
    }

    /// With the keys, links and sessions that came from it, at any remove. Returns the keys.
    pub fn delete_key(&self, id: Id) -> Result<Vec<KeyRecord>> {
        let rows = self.numbers(
            "WITH RECURSIVE ended (id) AS (
                SELECT CAST(?1 AS bigint)
                UNION ALL
                SELECT k.id FROM ended e JOIN keys k ON k.parent = e.id AND k.parent IS NOT NULL
            ) SELECT id FROM ended",
            &params![id.row],
        )?;
        self.execute("DELETE FROM sessions WHERE parent = ANY(?1)", &params![&rows])?;
        let sql =
            format!("SELECT {COLUMNS} FROM keys WHERE id = ANY(?1) AND NOT {IS_LINK} ORDER BY id");
        let keys = self.all(&sql, &params![&rows], read)?;
        self.execute("DELETE FROM keys WHERE id = ANY(?1)", &params![&rows]).map(|_| keys)
    }

    /// A key that is in steady use is written once a minute.
    pub fn note_key_use(&self, row: i64, at: Millis) -> Result<()> {
        let sql = "UPDATE keys SET last_used_at = ?2 WHERE id = ?1 AND coalesce(last_used_at, 0) + 60000 < ?2";
        self.execute(sql, &params![row, at]).map(drop)
    }

    /// Sessions, portal links and tokens. A key stays until it is revoked, so that its holder can
    /// be told that it has expired.
    pub fn delete_expired_credentials(&self, now: Millis) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE expires_at < ?1", &params![now])?;
        let sql = format!(
            "DELETE FROM keys WHERE expires_at < ?1 AND ({IS_LINK} OR endpoint IS NOT NULL)"
        );
        self.execute(&sql, &params![now]).map(drop)
    }
}
