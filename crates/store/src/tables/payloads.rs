//! The bytes of messages and events, each in a table beside its owner's.

use bytes::Bytes;

use crate::{
    Packed, Result, Tx,
    packing::{decompress, digest_of, fingerprint},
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

/// `None` if the payload is gone, damaged or another's. The owner's digest is the payload's
/// fingerprint, or a digest of its bytes if it has an idempotency key or is not sealed yet.
pub(super) fn read(tx: &Tx, row: &mut Row, tenant_id: &str) -> Result<Option<Bytes>> {
    let (size, digest) = (row.take::<i64>()?, row.take::<Vec<u8>>()?);
    let is_compressed = row.take::<Option<bool>>()? == Some(true);
    let is_sealed = row.take::<Option<bool>>()? == Some(true);
    let mut bytes = row.take::<Option<Vec<u8>>>()?;
    let is_own = is_sealed && bytes.as_deref().is_some_and(|sealed| fingerprint(sealed) == digest);
    if is_sealed {
        let key = tx.payload_key()?;
        bytes = bytes.and_then(|sealed| key.open(tenant_id.as_bytes(), sealed));
    }
    if is_compressed {
        bytes = bytes.and_then(|bytes| decompress(&bytes, size.try_into().ok()?));
    }
    Ok(bytes.filter(|bytes| is_own || digest_of(bytes) == digest[..]).map(Bytes::from))
}

impl Tx<'_> {
    /// Those of the deliveries whose payload has not been dropped.
    pub fn with_payloads(&self, deliveries: &[i64]) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM deliveries d WHERE id = ANY(?1)
                   AND (EXISTS (SELECT 1 FROM message_payloads WHERE id = d.message)
                        OR EXISTS (SELECT 1 FROM event_payloads WHERE id = d.event)) ORDER BY id";
        self.numbers(sql, &params![deliveries])
    }
    pub(crate) fn insert_payloads<'a>(
        &self,
        into: &Insert<4>,
        payloads: impl Iterator<Item = (i64, &'a Packed)>,
    ) -> Result<()> {
        self.insert(into, payloads.map(|(id, it)| params![id, it.compressed, true, &it.bytes]))
    }
}
