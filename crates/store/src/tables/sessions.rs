//! Sign-ins to the console, which are stored by the hash of their cookie.

use crate::{Millis, Result, Tx};

/// Of one key. A further sign-in ends the oldest.
const MOST_SESSIONS: usize = 1000;

#[derive(Debug, Clone)]
pub struct SessionRecord {
    /// The row of the key that signed in, or `None` for the admin key and for a person.
    pub parent: Option<i64>,
    /// Who it is, after single sign-on. It is stored sealed.
    pub person: Option<Vec<u8>>,
    pub expires_at: Millis,
}

impl Tx<'_> {
    pub fn insert_session(&self, session: SessionRecord, hash: &[u8]) -> Result<()> {
        let SessionRecord { parent, person, expires_at } = session;
        let key = self.payload_key()?;
        let person = person.map(|person| key.seal(hash, &person));
        self.execute(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4)",
            &params![hash, parent, expires_at, person.as_ref()],
        )?;
        let own = "FROM sessions WHERE (parent = ?1 OR (?1 IS NULL AND parent IS NULL))
                   AND person IS NULL";
        let oldest_kept =
            format!("SELECT expires_at {own} ORDER BY expires_at DESC LIMIT 1 OFFSET ?2");
        let sql = format!("DELETE {own} AND expires_at < ({oldest_kept})");
        self.execute(&sql, &params![parent, MOST_SESSIONS - 1]).map(drop)
    }

    pub fn session(&self, hash: &[u8]) -> Result<Option<SessionRecord>> {
        let sql = "SELECT parent, person, expires_at FROM sessions WHERE hash = ?1";
        self.first(sql, &params![hash], |row| {
            let (parent, sealed, key) =
                (row.take()?, row.take::<Option<Vec<u8>>>()?, self.payload_key()?);
            // One that does not open must not pass for the admin's, which has none.
            let person = sealed.map(|sealed| key.open(hash, sealed).unwrap_or_default());
            Ok(SessionRecord { parent, person, expires_at: row.take()? })
        })
    }

    pub fn delete_session(&self, hash: &[u8]) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE hash = ?1", &params![hash]).map(drop)
    }
}
