//! What is left of an erased message: digests of its idempotency key and its uid.
//!
//! Without them, a publisher's retry would bring back what was erased on purpose.

use std::collections::HashMap;

use crate::{
    Digest, Millis, Result, Tx, now,
    sql::{Insert, Value},
};

const ERASED_KEYS: Insert<5> = Insert {
    table: "erased_keys",
    columns: [
        ("digest", "bytea"),
        ("tenant_id", "text"),
        ("message", "bigint"),
        ("salt", "bigint"),
        ("created_at", "bigint"),
    ],
    skip_existing: true,
};

impl Tx<'_> {
    pub(super) fn remember_erased(&self, messages: &[i64]) -> Result<()> {
        let sql = "SELECT m.tenant_id, m.id, salt, idempotency_key, uid
                   FROM messages m LEFT JOIN message_extras x ON x.id = m.id WHERE m.id = ANY(?1)";
        let mut keys = Vec::new();
        self.all(sql, &params![messages], |row| {
            let owner: (String, i64, i64) = (row.take()?, row.take()?, row.take()?);
            keys.extend(row.take::<Option<Vec<u8>>>()?.map(|key| (key, owner.clone())));
            if let Some(uid) = row.take::<Option<String>>()? {
                keys.push((self.uid_digest(&uid, &owner.0)?.into(), owner));
            }
            Ok(())
        })?;
        let rows =
            keys.iter().map(|(key, (tenant, id, salt))| params![key, tenant, *id, *salt, now()]);
        self.insert(&ERASED_KEYS, rows)
    }

    /// Takes uids with their tenants, and returns those that an erased message had.
    pub(super) fn erased_uids(
        &self,
        uids: impl Iterator<Item = (String, String)>,
    ) -> Result<Vec<(String, String)>> {
        let by_digest = uids.map(|it| Ok((self.uid_digest(&it.0, &it.1)?, it)));
        let by_digest: HashMap<_, _> = by_digest.collect::<Result<_>>()?;
        let sql = "SELECT digest FROM erased_keys WHERE digest = ANY(?1)";
        let found: Vec<Vec<u8>> =
            self.all(sql, &[Value::list(by_digest.keys())], |row| row.take())?;
        Ok(found.iter().filter_map(|digest| by_digest.get(&digest[..]).cloned()).collect())
    }

    /// Deletes up to `limit` from before `cutoff`, and says whether there were any.
    pub fn expire_erased_keys(&self, cutoff: Millis, limit: usize) -> Result<bool> {
        let sql = "DELETE FROM erased_keys WHERE digest IN
                       (SELECT digest FROM erased_keys WHERE created_at < ?1 LIMIT ?2)";
        Ok(self.execute(sql, &params![cutoff, limit])? > 0)
    }

    fn uid_digest(&self, uid: &str, tenant_id: &str) -> Result<Digest> {
        Ok(self.payload_key()?.digest(&[tenant_id, uid].join("\n")))
    }
}
