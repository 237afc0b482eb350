//! Which admin key is the current one, and which were replaced.

use crate::{Result, Tx};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AdminKeyState {
    Unknown,
    Current,
    /// It was given, and only generated keys have come since, so it may be given again.
    Suspended,
    Replaced,
}

impl Tx<'_> {
    pub fn admin_key_state(&self, digest: &[u8]) -> Result<AdminKeyState> {
        let sql = "SELECT replaced, suspended FROM admin_keys WHERE digest = ?1";
        Ok(match self.first(sql, &params![digest], |row| Ok((row.take()?, row.take()?)))? {
            None => AdminKeyState::Unknown,
            Some((false, _)) => AdminKeyState::Current,
            Some((true, true)) => AdminKeyState::Suspended,
            Some((true, false)) => AdminKeyState::Replaced,
        })
    }

    /// Replaces a suspended key for good.
    pub fn end_suspended_admin_key(&self) -> Result<()> {
        self.execute("UPDATE admin_keys SET suspended = FALSE WHERE suspended", &[]).map(drop)
    }

    /// Makes a key the current one, and ends the links and sessions of the one before.
    pub fn replace_admin_key(&self, digest: &[u8], generated: bool) -> Result<()> {
        if self.number("SELECT count(*) FROM admin_keys", &[])? > Some(0) {
            self.execute("DELETE FROM sessions WHERE parent IS NULL", &[])?;
            self.execute("DELETE FROM keys WHERE parent IS NULL AND scope = 'portal'", &[])?;
        }
        // One start without the variable must not cost the operator the key that they chose.
        if generated {
            let sql = "UPDATE admin_keys SET suspended = TRUE WHERE NOT replaced AND NOT generated";
            self.execute(sql, &[])?;
        } else {
            self.end_suspended_admin_key()?;
        }
        self.execute("UPDATE admin_keys SET replaced = TRUE", &[])?;
        self.execute("DELETE FROM admin_keys WHERE digest = ?1", &params![digest])?;
        let sql = "INSERT INTO admin_keys VALUES (?1, ?2, FALSE, FALSE)";
        self.execute(sql, &params![digest, generated]).map(drop)
    }
}
