//! The bytes of messages and events, each in a table beside its owner's.

use bytes::Bytes;

use crate::{
    Packed, Result, Tx,
    packing::{decompress, digest_of},
    sql::{Insert, Row},
};

pub(crate) const MESSAGE_PAYLOADS: Insert<4> = table("message_payloads");
pub(crate) const EVENT_PAYLOADS: Insert<4> = table("event_payloads");

/// What [`read`] takes, for a query that calls the owner `t` and its payload `p`.
pub(super) const COLUMNS: &str = "t.size, t.digest, p.compressed, p.sealed, p.data";

const fn table(table: &'static str) -> Insert<4> {
    let columns =
        [("id", "bigint"), ("compressed", "boolean"), ("sealed", "boolean"), ("data", "bytea")];
    Insert { table, columns, skip_existing: false }
}

/// `None` if the payload is gone or damaged. A seal shows damage, and so does the digest of a
/// payload that has none yet.
pub(super) fn read(tx: &Tx, row: &mut Row, tenant_id: &str) -> Result<Option<Bytes>> {
    let (size, digest) = (row.take::<i64>()?, row.take::<Vec<u8>>()?);
    let is_compressed = row.take::<Option<bool>>()? == Some(true);
    let is_sealed = row.take::<Option<bool>>()? == Some(true);
    let mut bytes = row.take::<Option<Vec<u8>>>()?;
    if is_sealed {
        let key = tx.payload_key()?;
        bytes = bytes.and_then(|sealed| key.open(tenant_id.as_bytes(), sealed));
    }
    if is_compressed {
        bytes = bytes.and_then(|bytes| decompress(&bytes, size.try_into().ok()?));
    }
    Ok(bytes.filter(|bytes| is_sealed || digest_of(bytes) == digest[..]).map(Bytes::from))
}

impl Tx<'_> {
    pub(crate) fn insert_payloads<'a>(
        &self,
        into: &Insert<4>,
        payloads: impl Iterator<Item = (i64, &'a Packed)>,
    ) -> Result<()> {
        self.insert(into, payloads.map(|(id, it)| params![id, it.compressed, true, &it.bytes]))
    }
}
