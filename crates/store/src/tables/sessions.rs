//! Sign-ins to the console, which are stored by the hash of their cookie.

use crate::{Millis, Result, Tx};

/// Of one key or person. A further sign-in ends the oldest.
const MOST_SESSIONS: usize = 1000;

#[derive(Debug, Clone)]
pub struct SessionRecord {
    /// The row of the key that signed in, or `None` for the admin key and for a person.
    pub parent: Option<i64>,
    /// JSON, after single sign-on.
    pub person: Option<String>,
    pub expires_at: Millis,
}

impl Tx<'_> {
    pub fn insert_session(&self, session: SessionRecord, hash: &[u8]) -> Result<()> {
        let SessionRecord { parent, person, expires_at } = session;
        self.execute(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4)",
            &params![hash, parent, expires_at, &person],
        )?;
        let own = "FROM sessions WHERE (parent = ?1 OR (?1 IS NULL AND parent IS NULL))
                   AND coalesce(person, '') = ?3";
        let oldest_kept =
            format!("SELECT expires_at {own} ORDER BY expires_at DESC LIMIT 1 OFFSET ?2");
        let sql = format!("DELETE {own} AND expires_at < ({oldest_kept})");
        self.execute(&sql, &params![parent, MOST_SESSIONS - 1, &person.unwrap_or_default()])
            .map(drop)
    }

    pub fn session(&self, hash: &[u8]) -> Result<Option<SessionRecord>> {
        let sql = "SELECT parent, person, expires_at FROM sessions WHERE hash = ?1";
        self.first(sql, &params![hash], |row| {
            Ok(SessionRecord { parent: row.take()?, person: row.take()?, expires_at: row.take()? })
        })
    }

    pub fn delete_session(&self, hash: &[u8]) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE hash = ?1", &params![hash]).map(drop)
    }
}
