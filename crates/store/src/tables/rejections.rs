//! The last requests that each source refused.

use crate::{
    Listing, Millis, Page, Result, Tx,
    sql::{Dating, Insert, Select},
};

pub const REJECTIONS_KEPT: usize = 100;

#[derive(Debug, Clone)]
pub struct RejectionRecord {
    pub http_status: i64,
    pub code: String,
    pub reason: String,
    pub at: Millis,
}

const REJECTIONS: Insert<5> = Insert {
    table: "rejections",
    columns: [
        ("source", "bigint"),
        ("http_status", "bigint"),
        ("code", "text"),
        ("reason", "text"),
        ("created_at", "bigint"),
    ],
    skip_existing: false,
};

impl Tx<'_> {
    pub fn add_rejections(&self, source: i64, rejections: &[RejectionRecord]) -> Result<()> {
        if self.source(source)?.is_none() {
            return Ok(());
        }
        self.insert(
            &REJECTIONS,
            rejections.iter().map(|r| params![source, r.http_status, &r.code, &r.reason, r.at]),
        )?;
        let sql = "DELETE FROM rejections WHERE source = ?1 AND id <=
                       (SELECT id FROM rejections WHERE source = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        self.execute(sql, &params![source, REJECTIONS_KEPT]).map(drop)
    }

    pub fn list_rejections(&self, source: i64, page: Page) -> Result<Listing<RejectionRecord>> {
        // They are written a little after they happen, so their rows are not in the order of time.
        let select = Select::from("rejections").dating(Dating::Unordered);
        select.filter("source = ?", source).page(self, page)?.fetch(|rows| {
            let sql = "SELECT http_status, code, reason, created_at FROM rejections WHERE id = ANY(?1) ORDER BY id";
            self.all(sql, &params![rows], |row| {
                Ok(RejectionRecord { http_status: row.take()?, code: row.take()?, reason: row.take()?, at: row.take()? })
            })
        })
    }
}
