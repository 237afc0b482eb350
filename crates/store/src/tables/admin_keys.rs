//! Which admin key is the current one, and which were replaced.

use crate::{Result, Tx};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AdminKeyState {
    Unknown,
    Current,
    Replaced,
}

impl Tx<'_> {
    pub fn admin_key_state(&self, digest: &[u8]) -> Result<AdminKeyState> {
        let sql = "SELECT replaced FROM admin_keys WHERE digest = ?1";
        Ok(match self.first(sql, &params![digest], |row| row.take())? {
            None => AdminKeyState::Unknown,
            Some(false) => AdminKeyState::Current,
            Some(true) => AdminKeyState::Replaced,
        })
    }

    /// Makes an unknown key the current one, and ends the links and sessions of the one before.
    pub fn replace_admin_key(&self, digest: &[u8], generated: bool) -> Result<()> {
        if self.number("SELECT count(*) FROM admin_keys", &[])? > Some(0) {
            self.execute("DELETE FROM sessions WHERE parent IS NULL", &[])?;
            self.execute("DELETE FROM keys WHERE parent IS NULL AND scope = 'portal'", &[])?;
        }
        // One start without the variable must not cost the operator the key that they chose.
        if generated {
            self.execute("DELETE FROM admin_keys WHERE NOT replaced AND NOT generated", &[])?;
        }
        self.execute("UPDATE admin_keys SET replaced = TRUE", &[])?;
        self.execute("INSERT INTO admin_keys VALUES (?1, ?2, FALSE)", &params![digest, generated])
            .map(drop)
    }
}
