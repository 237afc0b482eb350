//! What each source has seen. A receipt outlives its event, so that a late copy is still known.

use crate::{
    Digest, Result, Tx,
    sql::{Insert, Value},
};

pub(crate) const RECEIPTS: Insert<3> = Insert {
    table: "receipts",
    columns: [("source", "bigint"), ("digest", "bytea"), ("event", "bigint")],
    skip_existing: false,
};

impl Tx<'_> {
    /// Those of the digests that the source has seen, each with its event's id.
    pub(crate) fn receipts(
        &self,
        source: i64,
        digests: Vec<&Digest>,
    ) -> Result<Vec<(Digest, i64)>> {
        let sql = "SELECT digest, event FROM receipts WHERE source = ?1 AND digest = ANY(?2)";
        self.all(sql, &params![source, Value::list(digests)], |row| {
            Ok((row.take::<Vec<u8>>()?.try_into().unwrap_or_default(), row.take()?))
        })
    }
}
