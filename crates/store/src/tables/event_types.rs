//! The installation's catalogue of event types, which is listed by name.

use crate::{Millis, Result, Tx, sql::Row};

/// The name in `meta` of a value that is new after every change to the catalogue.
const VERSION: &str = "catalogue version";

#[derive(Debug, Clone)]
pub struct EventTypeRecord {
    pub name: String,
    pub archived: bool,
    /// JSON.
    pub details: String,
    pub created_at: Millis,
    pub updated_at: Millis,
}

const SELECT: &str = "SELECT name, archived, details, created_at, updated_at FROM event_types";

fn read(row: &mut Row) -> Result<EventTypeRecord> {
    Ok(EventTypeRecord {
        name: row.take()?,
        archived: row.take()?,
        details: row.take()?,
        created_at: row.take()?,
        updated_at: row.take()?,
    })
}

impl Tx<'_> {
    /// Inserts or replaces.
    pub fn save_event_type(&self, record: &EventTypeRecord) -> Result<()> {
        let EventTypeRecord { name, archived, details, created_at, updated_at } = record;
        self.execute(
            "INSERT INTO event_types VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (name) DO UPDATE SET archived = ?2, details = ?3, updated_at = ?5",
            &params![name, *archived, details, *created_at, *updated_at],
        )?;
        self.touch_catalogue()
    }

    pub fn delete_event_type(&self, name: &str) -> Result<()> {
        self.execute("DELETE FROM event_types WHERE name = ?1", &params![name])?;
        self.touch_catalogue()
    }

    pub fn event_type(&self, name: &str) -> Result<Option<EventTypeRecord>> {
        self.first(&format!("{SELECT} WHERE name = ?1"), &params![name], read)
    }

    /// Up to `limit` of those whose names follow `after`.
    pub fn event_types(
        &self,
        after: Option<&str>,
        descending: bool,
        with_archived: bool,
        limit: usize,
    ) -> Result<Vec<EventTypeRecord>> {
        // Names are printable ASCII, so they all lie between these two.
        let (follows, order, start) =
            if descending { ("<", "DESC", "\u{7f}") } else { (">", "ASC", "") };
        let sql = format!(
            "{SELECT} WHERE name {follows} ?1 AND (?2 OR NOT archived) ORDER BY name {order} LIMIT ?3"
        );
        self.all(&sql, &params![after.unwrap_or(start), with_archived, limit], read)
    }

    pub fn count_event_types(&self) -> Result<usize> {
        Ok(self.number("SELECT count(*) FROM event_types", &[])?.unwrap_or(0) as usize)
    }

    pub fn catalogue_version(&self) -> Result<Vec<u8>> {
        Ok(self.meta(VERSION)?.unwrap_or_default())
    }

    fn touch_catalogue(&self) -> Result<()> {
        self.set_meta(VERSION, &fastrand::u64(..).to_be_bytes())
    }
}
