//! The bytes of messages and events, each in a table beside its owner's.

use bytes::Bytes;

use crate::{
    Packed, Result, Tx,
    sql::{Insert, Row},
};

pub(crate) const MESSAGE_PAYLOADS: Insert<3> = table("message_payloads");
pub(crate) const EVENT_PAYLOADS: Insert<3> = table("event_payloads");

/// What [`read`] takes, for a query that calls the owner `t` and its payload `p`.
pub(super) const COLUMNS: &str = "t.size, t.digest, p.compressed, p.data";

const fn table(table: &'static str) -> Insert<3> {
    let columns = [("id", "bigint"), ("compressed", "boolean"), ("data", "bytea")];
    Insert { table, columns, skip_existing: false }
}

/// `None` if the payload is gone, or does not match its digest.
pub(super) fn read(row: &mut Row) -> Result<Option<Bytes>> {
    let (size, digest) = (row.take::<i64>()?, row.take::<Vec<u8>>()?);
    let stored = row.take::<Option<bool>>()?.zip(row.take::<Option<Vec<u8>>>()?);
    Ok(stored.zip(digest.try_into().ok()).and_then(|((compressed, bytes), digest)| {
        Packed { digest, compressed, bytes: bytes.into() }.unpack(size.try_into().ok()?)
    }))
}

impl Tx<'_> {
    pub(crate) fn insert_payloads<'a>(
        &self,
        into: &Insert<3>,
        payloads: impl Iterator<Item = (i64, &'a Packed)>,
    ) -> Result<()> {
        self.insert(
            into,
            payloads.map(|(id, packed)| params![id, packed.compressed, &packed.bytes]),
        )
    }
}
