//! A payload as it is stored: with a digest, and compressed if it is large.
//!
//! Packing is done before the commit, on the caller's thread, because all tenants wait for the
//! thread that commits.

use std::cell::RefCell;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use zstd::bulk::{Compressor, Decompressor};

use crate::Digest;

/// A smaller payload gains too little for the time that compressing it takes.
const COMPRESS_ABOVE: usize = 2048;
const LEVEL: i32 = 1;

thread_local! {
    // Setting one up takes longer than using it.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = Compressor::new(LEVEL).ok().into();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Debug, Clone)]
pub struct Packed {
    /// Of the payload as it came. The SQL function `publish` computes the same.
    pub(crate) digest: Digest,
    pub(crate) compressed: bool,
    pub(crate) bytes: Bytes,
}

impl Packed {
    pub fn new(payload: &Bytes) -> Self {
        let compress = || COMPRESSOR.with_borrow_mut(|zstd| zstd.as_mut()?.compress(payload).ok());
        let smaller = (payload.len() > COMPRESS_ABOVE).then(compress).flatten();
        let smaller = smaller.filter(|bytes| bytes.len() < payload.len());
        Self {
            digest: digest_of(payload),
            compressed: smaller.is_some(),
            bytes: smaller.map_or_else(|| payload.clone(), Bytes::from),
        }
    }

    /// The payload, which had `size` bytes. `None` if the stored bytes have been damaged.
    pub(crate) fn unpack(self, size: usize) -> Option<Bytes> {
        let payload = match self.compressed {
            true => {
                DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(&self.bytes, size)).ok()?.into()
            }
            false => self.bytes,
        };
        (digest_of(&payload) == self.digest).then_some(payload)
    }
}

fn digest_of(payload: &[u8]) -> Digest {
    *digest(&SHA256, payload).as_ref().first_chunk().expect("a digest is the first half")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_comes_back_whole_and_a_changed_byte_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [1, 100, COMPRESS_ABOVE, COMPRESS_ABOVE + 1, 100_000] {
            for (highest_byte, shrinks) in [(3, size > COMPRESS_ABOVE), (255, false)] {
                let payload: Bytes = (0..size).map(|_| random.u8(..=highest_byte)).collect();
                let packed = Packed::new(&payload);
                assert_eq!(packed.compressed, shrinks);
                assert_eq!(packed.clone().unpack(size), Some(payload));

                let mut bytes = packed.bytes.to_vec();
                bytes[packed.bytes.len() / 2] ^= 1;
                assert_eq!(Packed { bytes: bytes.into(), ..packed }.unpack(size), None);
            }
        }
    }
}
