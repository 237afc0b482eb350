//! A payload as it is stored: compressed if it is large, and sealed.
//!
//! Packing is done before the commit, on the caller's thread, because all tenants wait for the
//! thread that commits.

use std::{borrow::Cow, cell::RefCell};

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use zstd::bulk::{Compressor, Decompressor};

use crate::{Digest, PayloadKey};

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
    pub(crate) compressed: bool,
    pub(crate) bytes: Bytes,
}

impl Packed {
    pub fn new(key: &PayloadKey, tenant_id: &str, payload: &[u8]) -> Self {
        let (compressed, bytes) = compress(payload);
        Self { compressed, bytes: key.seal(tenant_id.as_bytes(), &bytes).into() }
    }

    /// The owner's row keeps it as its digest, so that another's payload is never taken for its own.
    pub(crate) fn fingerprint(&self) -> &[u8] {
        fingerprint(&self.bytes)
    }
}

/// The end of a sealed value has its nonce, which is unique, and says nothing of the payload.
pub(crate) fn fingerprint(sealed: &[u8]) -> &[u8] {
    &sealed[sealed.len().saturating_sub(size_of::<Digest>())..]
}

/// Also says whether that was worth it. If not, the bytes are the payload itself.
pub(crate) fn compress(payload: &[u8]) -> (bool, Cow<'_, [u8]>) {
    let compress = || COMPRESSOR.with_borrow_mut(|zstd| zstd.as_mut()?.compress(payload).ok());
    match (payload.len() > COMPRESS_ABOVE).then(compress).flatten() {
        Some(smaller) if smaller.len() < payload.len() => (true, smaller.into()),
        _ => (false, payload.into()),
    }
}

/// The payload had `size` bytes.
pub(crate) fn decompress(bytes: &[u8], size: usize) -> Option<Vec<u8>> {
    DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(bytes, size)).ok()
}

/// The SQL function `publish` computes the same.
pub(crate) fn digest_of(payload: &[u8]) -> Digest {
    *digest(&SHA256, payload).as_ref().first_chunk().expect("a digest is the first half")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_payload_that_shrinks_is_compressed() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [1, 100, COMPRESS_ABOVE, COMPRESS_ABOVE + 1, 100_000] {
            for (highest_byte, shrinks) in [(3, size > COMPRESS_ABOVE), (255, false)] {
                let payload = Vec::from_iter((0..size).map(|_| random.u8(..=highest_byte)));
                let (compressed, bytes) = compress(&payload);
                assert_eq!(compressed, shrinks);
                let back =
                    if compressed { decompress(&bytes, size).unwrap() } else { bytes.into() };
                assert_eq!(back, payload);
            }
        }
    }
}
